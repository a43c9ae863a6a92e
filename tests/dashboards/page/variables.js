// A dashboard's variables as scopes of @grafana/scenes, which then fills them into queries, titles and links.
import * as scenes from '@grafana/scenes';
import { lastValueFrom } from 'rxjs';
import { labelValues } from './prometheus.js';

class Scope extends scenes.SceneObjectBase {}

const setOf = (...variables) => new scenes.SceneVariableSet({ variables });

async function makeVariable(model, scope, range) {
  const { type, name, label, multi, includeAll, allValue, current = { value: '' } } = model;
  const { value } = current;
  if (type === 'textbox') return new scenes.TextBoxVariable({ name, label, value });
  const query = type === 'query' ? (await labelValues(model.query, scope, range)).join() : model.query;
  return new scenes.CustomVariable({ name, label, query, value, text: value, isMulti: multi, includeAll, allValue });
}

export async function dashboardScope(dashboard, url, range) {
  const all = setOf();
  const scope = new Scope({ $variables: all,
    $timeRange: new scenes.SceneTimeRange({ from: range.from.toISOString(), to: range.to.toISOString() }) });
  for (const model of dashboard.templating.list) {
    const variable = await makeVariable(model, scope, range), key = `var-${model.name}`;
    if (url.has(key)) variable.urlSync.updateFromUrl({ [key]: model.multi ? url.getAll(key) : url.get(key) });
    all.setState({ variables: [...all.state.variables, variable] });
    if (variable.validateAndUpdate) await lastValueFrom(variable.validateAndUpdate());
  }
  return scope;
}

// One scope for each copy of a row or a panel that repeats over the variable `name`.
export function copies(scope, name) {
  if (!name) return [scope];
  const variable = scenes.sceneGraph.lookupVariable(name, scope);
  const values = variable.hasAllValue() ? variable.state.options.map((option) => option.value)
    : [variable.state.value].flat();
  return (values.length ? values : ['']).map((value) => {
    const copy = new Scope({ $variables: setOf(new scenes.LocalValueVariable({ name, value, text: value, isMulti: true })) });
    copy._parent = scope;
    return copy;
  });
}
