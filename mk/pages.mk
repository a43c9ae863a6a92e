# The pages' templates and scripts are compiled into pmuctl. So is Chart.js: elsewhere than on Debian, name its file.
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
DEFINES += -DCHART_JS='"$(CHART_JS)"'

$(BUILD)/obj/src/heat/page.o: $(wildcard src/heat/viewer/*)
$(BUILD)/obj/src/run/report.o: $(wildcard src/run/viewer/*) $(CHART_JS)
$(BUILD)/obj/src/profile/flame_graph.o: $(wildcard src/profile/viewer/* src/run/viewer/*)
