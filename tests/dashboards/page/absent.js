// Stands for a module that @grafana/scenes names and the page never reaches.
