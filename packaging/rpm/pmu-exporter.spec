# `make rpm` runs this in the checkout, on programs that it has already built, and defines project_version.
%global debug_package %{nil}
%global _build_id_links none
%global unitdir /usr/lib/systemd/system

Name:           pmu-exporter
Version:        %{project_version}
Release:        1%{?dist}
Summary:        Prometheus exporter for CPU performance counters
License:        MIT

%description
Counts hardware events on every CPU of an ARM server, and serves IPC, top-down
ratios, and cache, TLB and branch miss rates to Prometheus.

%install
make -s install DESTDIR=%{buildroot} PREFIX=/usr UNITDIR=%{unitdir}

%post
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi
if [ "$1" -eq 1 ]; then
    systemctl --no-reload preset pmu-exporter.service >/dev/null 2>&1 || :
fi

%preun
if [ "$1" -eq 0 ]; then
    systemctl --no-reload disable --now pmu-exporter.socket pmu-exporter.service pmu-profile.service >/dev/null 2>&1 || :
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ "$1" -eq 0 ] || systemctl try-restart pmu-exporter.service pmu-profile.service || :
fi

%files
%config(noreplace) /etc/default/pmu-exporter
/usr/bin/*
/usr/include/*
%{unitdir}/*
/usr/share/bash-completion/completions/*
%doc /usr/share/doc/pmu-exporter
/usr/share/fish/vendor_completions.d/*
/usr/share/man/man1/*
/usr/share/pkgconfig/*
/usr/share/pmu-exporter
/usr/share/zsh/site-functions/*
