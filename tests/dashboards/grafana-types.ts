// Grafana's own types, as they look in JSON. The test writes `value satisfies Type` for each part of a dashboard.
import type * as schema from '@grafana/schema';
import type * as heatmap from '@grafana/schema/dist/esm/raw/composable/heatmap/panelcfg/x/HeatmapPanelCfg_types.gen';
import type * as stat from '@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen';
import type * as table from '@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen';
import type * as timeseries
  from '@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen';

// JSON holds the strings of an enum, not its members.
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

// The schema leaves an annotation's query and texts to its data source.
type Annotation = Omit<schema.AnnotationQuery, 'target'> &
  { target: { refId: string; expr: string }; titleFormat: string; textFormat: string };

export type Dashboard = Json<Omit<schema.Dashboard, 'annotations'> & { annotations: { list: Annotation[] } }>;

// Dashboard takes any object for the parts below, since they depend on the kind of panel.
export type Options = Json<{
  heatmap: heatmap.Options;
  stat: stat.Options;
  table: table.Options;
  timeseries: timeseries.Options;
}>;

export type Custom = Json<{
  heatmap: heatmap.FieldConfig;
  stat: Record<string, never>;
  table: table.FieldConfig;
  timeseries: timeseries.FieldConfig;
}>;

export type Override<Kind extends keyof Custom> =
  Omit<Json<schema.FieldConfig>, 'custom'> & { custom?: Partial<Custom[Kind]> };
