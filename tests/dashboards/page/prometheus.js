// Stands in for Grafana's Prometheus data source, whose licence is not ours: it asks, and makes data frames.
import { createDataFrame, rangeUtil } from '@grafana/data';
import { sceneGraph } from '@grafana/scenes';

const SCRAPE_SECONDS = Number(document.body.dataset.scrapeSeconds);

async function ask(endpoint, parameters) {
  const response = await fetch(`/api/v1/${endpoint}?${new URLSearchParams(parameters)}`);
  const { error, data } = await response.json();
  if (error) throw new Error(error);
  return data;
}

function asMatcher(value, variable) {
  if (!variable.multi && !variable.includeAll) return String(value).replaceAll('\\', '\\\\');
  const patterns = [value].flat().map((one) => one.replace(/[$^*{}[\]+?.()|]/g, '\\\\$&'));
  return patterns.length > 1 ? `(${patterns.join('|')})` : patterns[0];
}

const secondsOf = (range) => ({ start: range.from.valueOf() / 1000, end: range.to.valueOf() / 1000 });

export function labelValues(query, scope, range) {
  const [, series, label] = /^label_values\((.+), (\w+)\)$/.exec(sceneGraph.interpolate(scope, query, {}, asMatcher));
  return ask(`label/${label}/values`, { 'match[]': series, ...secondsOf(range) });
}

const toNumber = (text) => Number(text.replace('Inf', 'Infinity'));

function tableFrame(refId, result, valueName) {
  const column = (name, type, of) => ({ name, type, values: result.map(of) });
  const labels = new Set(result.flatMap((series) => Object.keys(series.metric)));
  return createDataFrame({ refId, fields: [
    column('Time', 'time', (series) => 1000 * series.value[0]),
    ...[...labels].sort().map((label) => column(label, 'string', (series) => series.metric[label] || '')),
    column(valueName, 'number', (series) => toNumber(series.value[1]))] });
}

function seriesFrame({ refId, legendFormat = '' }, { metric, values, value }, step) {
  const points = values || [value];
  const displayNameFromDS = legendFormat.replace(/{{(\w+)}}/g, (_, label) => metric[label] || '').trim();
  return createDataFrame({ refId, fields: [
    { name: 'Time', type: 'time', config: { interval: 1000 * step }, values: points.map(([time]) => 1000 * time) },
    { name: 'Value', type: 'number', labels: metric, config: { displayNameFromDS },
      values: points.map(([, text]) => toNumber(text)) }] });
}

export async function frames(targets, scope, range, mostPoints) {
  const { start, end } = secondsOf(range);
  const step = Math.max(SCRAPE_SECONDS, rangeUtil.calculateInterval(range, mostPoints).intervalMs / 1000);
  const duration = (seconds) => ({ value: `${Math.round(1000 * seconds)}ms` });
  const builtIn = { __range: duration(end - start), __interval: duration(step),
    __rate_interval: duration(Math.max(4 * SCRAPE_SECONDS, step + SCRAPE_SECONDS)) };

  const answers = await Promise.all(targets.map(async (target) => {
    const query = sceneGraph.interpolate(scope, target.expr, builtIn, asMatcher);
    const { result } = await (target.instant ? ask('query', { query, time: end })
      : ask('query_range', { query, start: start + (end - start) % step, end: end + 0.001, step }));
    return target.format === 'table'
      ? tableFrame(target.refId, result, targets.length > 1 ? `Value #${target.refId}` : 'Value')
      : result.map((series) => seriesFrame(target, series, step));
  }));
  return answers.flat();
}
