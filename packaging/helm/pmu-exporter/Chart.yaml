apiVersion: v2
name: pmu-exporter
description: Hardware counters of ARM nodes and their pods, for Prometheus
version: 0.1.0
appVersion: 0.1.0
