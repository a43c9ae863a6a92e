# shellcheck shell=dash
# The life of the arm64 package under systemd, for test_service.py.
unit=pmu-exporter.service

property() {
	systemctl show --value --property="$1" "$unit"
}

state() {
	capture "$1" systemctl show --property=SubState,NRestarts,UnitFileState,StatusText,MainPID "$unit"
}

# The shell's own dpkg is busybox's.
package() {
	local name="$1"

	shift
	capture "$name" /usr/bin/dpkg "$@"
	capture "$name.files" find /etc /lib/systemd /run/private /usr /var/lib -name '*pmu[-_c]*'
}

capture paranoid cat /proc/sys/kernel/perf_event_paranoid
package install --install /packages/old.deb
state started
server=$(property MainPID)
if [ "$server" = 0 ]; then
	journalctl --unit="$unit" --output=cat
	exit 1
fi
capture server cat "/proc/$server/status"
capture processes cat "/sys/fs/cgroup/system.slice/$unit/cgroup.procs"
sleep 3
scrape first

capture reload systemctl reload "$unit"
sleep 5
scrape reloaded
state after_reload

echo 0 >/sys/devices/system/cpu/cpu1/online
sleep 3
echo 1 >/sys/devices/system/cpu/cpu1/online
sleep 3
scrape online
sleep 5
scrape online_later

capture exclusive pmuctl exclusive -- sh -c "systemctl restart $unit && wget -qO- http://127.0.0.1:10074/metrics"
sleep 3
scrape resumed

systemctl kill --kill-whom=main --signal=STOP "$unit"
sleep 35
wait_ready
state restarted
scrape after_watchdog
capture journal journalctl --unit="$unit" --output=cat

echo 'ARGS="--web.systemd-socket --per-cpu=none --spe --cgroups=/system.slice/*"' >/etc/default/pmu-exporter
systemctl stop "$unit"
systemctl start pmu-exporter.socket
state before_socket
capture woken get /-/healthy
sleep 2
scrape by_socket
state by_socket_state
capture warnings journalctl --unit="$unit" --output=cat --priority=warning

capture profiles_at_first systemctl is-enabled pmu-profile
systemctl start pmu-profile
retry sh -c 'journalctl --unit=pmu-profile | grep -q sampling'
timeout 2 /usr/bin/perl -e 'stat "/" while 1'
systemctl restart pmu-profile
capture profile pmuctl profile report --json /var/lib/pmu-profile

package upgrade --install /packages/new.deb
state upgraded
capture flags cat /etc/default/pmu-exporter
package remove --remove pmu-exporter
capture removed systemctl is-active "$unit" pmu-exporter.socket pmu-profile
package purge --purge pmu-exporter
