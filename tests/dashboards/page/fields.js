// Takes a panel's frames through Grafana's transformations and overrides.
import * as data from '@grafana/data';
import { lastValueFrom } from 'rxjs';

const transformers = new Set(Object.values(data.standardTransformers));
data.standardTransformersRegistry.setInit(() => [...transformers].map(
  (transformer) => ({ id: transformer.id, name: transformer.name, transformation: async () => transformer })));
data.locationUtil.initialize({ config: { appSubUrl: '' }, getVariablesUrlParams: () => ({}) });

const isNumber = (field) => field.type === data.FieldType.number;
const fromMinusInfinity = (thresholds) => thresholds && { ...thresholds,
  steps: thresholds.steps.map((step) => (step.value === null ? { ...step, value: -Infinity } : step)) };

function option(id, process = data.identityOverrideProcessor, shouldApply = () => true) {
  const isCustom = id.startsWith('custom.');
  return { id, name: id, path: id.replace('custom.', ''), isCustom, process, shouldApply, settings: {} };
}

// The names of the custom options are checked against Grafana's types, in grafana-types.ts.
function optionsOf({ defaults, overrides }) {
  const custom = new Set([...Object.keys(defaults.custom || {}).map((name) => `custom.${name}`),
    ...overrides.flatMap((override) => override.properties.map(({ id }) => id))]);
  return new data.FieldConfigOptionsRegistry(() => [
    option('displayName', data.displayNameOverrideProcessor), option('thresholds', fromMinusInfinity),
    ...['min', 'max', 'decimals'].map((id) => option(id, data.numberOverrideProcessor, isNumber)),
    ...['unit', 'noValue', 'links', 'color', 'mappings'].map((id) => option(id)),
    ...[...custom].filter((id) => id.startsWith('custom.')).map((id) => option(id))]);
}

export async function prepare({ transformations = [], fieldConfig }, frames, replaceVariables, theme) {
  const options = optionsOf(fieldConfig);
  // Grafana passes over an id that it does not know; get() throws.
  transformations.forEach(({ id }) => data.standardTransformersRegistry.get(id));
  for (const { matcher, properties } of fieldConfig.overrides) {
    data.fieldMatchers.get(matcher.id);
    properties.forEach(({ id }) => options.get(id));
  }
  const prepared = data.applyFieldOverrides({ fieldConfig, fieldConfigRegistry: options, replaceVariables, theme,
    data: await lastValueFrom(data.transformDataFrame(transformations, frames)), timeZone: 'utc' });
  data.cacheFieldDisplayNames(prepared);
  return prepared;
}
