// The body of each kind of panel, as a function of its size.
import { formattedValueToString, getDisplayValueAlignmentFactors, getFieldDisplayValues } from '@grafana/data';
import { BigValue, TimeSeries, VizRepeater } from '@grafana/ui';
import { TableNG } from '@grafana/ui/unstable';
import { createElement as h } from 'react';

function sentence({ panel, theme }) {
  const style = { display: 'grid', placeItems: 'center', height: '100%', textAlign: 'center',
    color: theme.colors.text.secondary, fontSize: theme.typography.size.lg };
  return h('div', { className: 'sentence', style }, panel.fieldConfig.defaults.noValue);
}

function stat({ panel: { fieldConfig, options }, frames, replaceVariables, theme, width, height }) {
  const values = getFieldDisplayValues({ data: frames, fieldConfig, reduceOptions: options.reduceOptions,
    replaceVariables, theme });
  const renderValue = ({ value, ...place }) => h(BigValue, { ...options, ...place, value: value.display, theme });
  return h(VizRepeater, { getValues: () => values, getAlignmentFactors: getDisplayValueAlignmentFactors, renderValue,
    width, height, source: frames, renderCounter: 0, itemSpacing: 3, autoGrid: true, orientation: options.orientation });
}

function table({ panel: { options }, frames, width, height }) {
  if (frames.length > 1) throw new Error('the queries did not merge into one table');
  return h(TableNG, { ...options, data: frames[0], initialSortBy: options.sortBy, width, height });
}

function timeseries({ panel: { options }, frames, range, width, height }) {
  return h(TimeSeries, { frames, options, legend: options.legend, timeRange: range, timeZone: 'utc', structureRev: 1,
    width, height });
}

// Grafana's heat map is not in its libraries. This lists the rows that it would draw.
function heatmap({ frames }) {
  return h('div', { style: { columns: 4 } }, ...frames.map(({ fields: [, field] }) => h('div', {},
    `${field.config.displayNameFromDS}: ${formattedValueToString(field.display(field.values.at(-1)))}`)));
}

export function body(properties) {
  const { panel, frames } = properties;
  const isEmpty = frames.every((frame) => frame.length === 0);
  return (width, height) => (isEmpty ? sentence : { stat, table, timeseries, heatmap }[panel.type])(
    { ...properties, width, height });
}
