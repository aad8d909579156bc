// The few kinds of panel and variable that the dashboards are made of.

import * as common from '@grafana/grafana-foundation-sdk/common';
import * as dashboard from '@grafana/grafana-foundation-sdk/dashboard';
import * as prometheus from '@grafana/grafana-foundation-sdk/prometheus';
import * as statPanel from '@grafana/grafana-foundation-sdk/stat';
import * as timelinePanel from '@grafana/grafana-foundation-sdk/statetimeline';
import * as tablePanel from '@grafana/grafana-foundation-sdk/table';
import * as graphPanel from '@grafana/grafana-foundation-sdk/timeseries';
import type { Builder } from '@grafana/grafana-foundation-sdk/cog';

import { NEVER, targets } from './promql.ts';

const DATASOURCE: common.DataSourceRef = { type: 'prometheus', uid: '${datasource}' };

type Unit = 'bytes' | 'binBps' | 'dtdurations' | 'ms' | 'none' | 'percentunit' | 'reqps' | 's' | 'short';

/** How a value is shown. */
export type Field = dashboard.FieldConfig & { unit: Unit };

/** Colours by value: the lowest one, and then each from the value before it upwards. */
export function steps(base: string, ...rest: [number, string][]): dashboard.ThresholdsConfig {
  return {
    mode: dashboard.ThresholdsMode.Absolute,
    steps: [{ value: null, color: base }, ...rest.map(([value, color]) => ({ value, color }))],
  };
}

export function words(entries: [number, string, string][]): dashboard.ValueMapping[] {
  const options = entries.map(([value, text, color], index) => [value, { text, color, index }]);
  return [{ type: dashboard.MappingType.ValueToText, options: Object.fromEntries(options) }];
}

export const count: Field = { unit: 'short' };
export const whole: Field = { unit: 'short', decimals: 0 };
export const bytes: Field = { unit: 'bytes' };
export const seconds: Field = { unit: 's' };
export const ratio: Field = { unit: 'percentunit', decimals: 0 };
export const faults: Field = { ...whole, thresholds: steps('green', [1, 'red']) };
export const fullness: Field = {
  ...ratio,
  thresholds: steps('green', [0.7, 'orange'], [0.8, 'red']),
};

/** Time left until something bad happens; `never` is shown when it is not going to. */
export function deadline(never: string): Field {
  return {
    unit: 'dtdurations',
    thresholds: steps('red', [4 * 3600, 'orange'], [24 * 3600, 'green']),
    mappings: words([[NEVER, never, 'green']]),
  };
}

/** The dashboards, and how many clusters each can show at once. */
const PAGES = {
  overview: { title: 'Overview', clusters: 'many' },
  group: { title: 'Consumer group', clusters: 'one' },
  disks: { title: 'Disks and topics', clusters: 'one' },
  exporter: { title: 'Exporter', clusters: 'many' },
} as const;
type PageName = keyof typeof PAGES;

const TARGET_VARIABLES = ['datasource', 'job', 'instance'];
const CLUSTER_VARIABLES = ['kafka_cluster', 'namespace'];
const passOn = (variable: string) => `\${${variable}:queryparam}`;

function link(title: string, to: PageName, parameters: string[]): dashboard.DashboardLink {
  const built = new dashboard.DashboardLinkBuilder(title).url(`/d/plimsoll-${to}?${parameters.join('&')}`).build();
  // The SDK sets it by default, and Grafana shows a link above the panels only if it has none.
  delete built.placement;
  return built;
}

/** A link to another of these dashboards, with its variables taken from the row or line clicked. */
export function open(name: PageName, from: 'row' | 'line', ...labels: string[]): dashboard.DashboardLink {
  const source = from === 'row' ? '__data.fields' : '__field.labels';
  // A table carries the cluster in its columns only where several can be selected.
  const kept = [...TARGET_VARIABLES, ...CLUSTER_VARIABLES].filter((variable) => !labels.includes(variable));
  const clicked = labels.map((label) => `var-${label}=\${${source}.${label}:percentencode}`);
  return link(`Open the ${name} dashboard`, name, ['${__url_time_range}', ...kept.map(passOn), ...clicked]);
}

/**
 * A link above the panels. Grafana keeps a value from the URL even if the variable does not offer it,
 * so "All" clusters must not be passed to a dashboard that shows one.
 */
function menuLink(from: PageName, to: PageName): Builder<dashboard.DashboardLink> {
  const narrows = PAGES[from].clusters === 'many' && PAGES[to].clusters === 'one';
  const kept = narrows ? TARGET_VARIABLES : [...TARGET_VARIABLES, ...CLUSTER_VARIABLES];
  return { build: () => ({ ...link(PAGES[to].title, to, kept.map(passOn)), icon: 'dashboard', keepTime: true }) };
}

interface Frame {
  title: string;
  description: string;
  width: number;
  height?: number;
  /** What to say in place of an empty panel. */
  empty?: string;
}

function framed(
  builder: Builder<dashboard.Panel>,
  frame: Frame,
  field: dashboard.FieldConfig,
  queries: prometheus.DataqueryBuilder[],
): Builder<dashboard.Panel> {
  const panel = builder.build();
  const built: dashboard.Panel = {
    ...panel,
    title: frame.title,
    description: frame.description,
    datasource: DATASOURCE,
    gridPos: { x: 0, y: 0, w: frame.width, h: frame.height ?? 8 },
    targets: queries.map((query, index) => query.datasource(DATASOURCE).refId(refId(index)).build()),
    fieldConfig: {
      defaults: { ...panel.fieldConfig?.defaults, noValue: frame.empty, ...field },
      overrides: panel.fieldConfig?.overrides ?? [],
    },
  };
  return { build: () => built };
}

const refId = (index: number) => String.fromCharCode('A'.charCodeAt(0) + index);
const query = (expr: string) => new prometheus.DataqueryBuilder().expr(expr);

/** One figure as it is now. With no data it is grey and says so, and is never green. */
export function stat(spec: Frame & { expr: string; field: Field }) {
  const unknown: dashboard.ValueMapping = {
    type: dashboard.MappingType.SpecialValue,
    options: { match: dashboard.SpecialValueMatch.NullAndNan, result: { text: 'unknown', color: 'gray' } },
  };
  const coloured = spec.field.thresholds ?? spec.field.mappings;
  const panel = new statPanel.PanelBuilder()
    .colorMode(coloured ? common.BigValueColorMode.Background : common.BigValueColorMode.None)
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['last']));
  // Grafana paints an empty result in the lowest step's colour.
  const [lowest, ...higher] = (spec.field.thresholds ?? steps('gray')).steps;
  const thresholds = steps('gray');
  thresholds.steps.push({ value: 0, color: lowest.color }, ...higher);
  const field = { ...spec.field, thresholds, mappings: [...(spec.field.mappings ?? []), unknown] };
  return framed(panel, { height: 4, empty: 'unknown', ...spec }, field, [query(spec.expr).instant()]);
}

type Line = { expr: string; legend: string; dashed?: boolean };

/** Lines over time. `step` is the least distance between points, for figures that are read rarely. */
export function graph(spec: Frame & { lines: Line[]; field: Field; step?: string }) {
  const panel = new graphPanel.PanelBuilder()
    .min(0)
    .fillOpacity(0)
    .showPoints(common.VisibilityMode.Never)
    .tooltip(
      new common.VizTooltipOptionsBuilder().mode(common.TooltipDisplayMode.Multi).sort(common.SortOrder.Descending),
    )
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    );
  if (spec.field.thresholds) {
    panel.thresholdsStyle(new common.GraphThresholdsStyleConfigBuilder().mode(common.GraphThresholdsStyleMode.Dashed));
  }
  const dashes: common.LineStyle = { fill: 'dash', dash: [10, 10] };
  const queries = spec.lines.map((line, index) => {
    if (line.dashed) {
      panel.overrideByQuery(refId(index), [{ id: 'custom.lineStyle', value: dashes }]);
    }
    const built = query(line.expr).legendFormat(line.legend).range();
    return spec.step ? built.interval(spec.step) : built;
  });
  return framed(panel, spec, spec.field, queries);
}

/** Coloured bands over time, for values that stand for words. `perPage` splits many bands into pages. */
export function timeline(spec: Frame & Line & { field: Field; perPage?: number }) {
  const panel = new timelinePanel.PanelBuilder()
    .mergeValues(true)
    .colorScheme(new dashboard.FieldColorBuilder().mode(dashboard.FieldColorModeId.Fixed).fixedColor('gray'))
    .legend(new common.VizLegendOptionsBuilder().showLegend(false));
  // The SDK pages by default. Grafana then draws page buttons even for one band, and they fill a low panel.
  panel.build().options.perPage = spec.perPage;
  return framed(panel, spec, spec.field, [query(spec.expr).legendFormat(spec.legend).range()]);
}

/** A query's value as a column, or, without a title, only the labels that the query adds. */
type Column = { title: string; expr: string; field: Field } | { expr: string };

interface Table extends Frame {
  /** Titles of the columns that come from labels, by label. */
  labels: Record<string, string>;
  links?: Record<string, dashboard.DashboardLink>;
  columns: Column[];
  /** Narrows every column to the same rows. */
  only?: (expr: string) => string;
  /** The title of the column that sorts the rows, highest first. */
  sortBy?: string;
}

/** A row per subject, joined from one instant query per column. */
export function table(spec: Table) {
  const panel = new tablePanel.PanelBuilder().filterable(true).minWidth(80);
  if (spec.sortBy) {
    panel.sortBy([new common.TableSortByFieldStateBuilder().displayName(spec.sortBy).desc(true)]);
  }
  const shown: string[] = [];
  const show = (name: string, properties: dashboard.DynamicConfigValue[]) => {
    shown.push(name);
    panel.overrideByName(name, properties);
  };

  // Titles are set last, as display names, so that links can still name a column by its label.
  for (const [label, title] of Object.entries(spec.labels)) {
    const link = spec.links?.[label];
    show(label, [{ id: 'displayName', value: title }, ...(link ? [{ id: 'links', value: [link] }] : [])]);
  }
  spec.columns.forEach((column, index) => {
    if (!('title' in column)) return;
    const properties = Object.entries(column.field).map(([id, value]) => ({ id, value }));
    if (column.field.thresholds ?? column.field.mappings) {
      const cell: common.TableCellOptions = { type: common.TableCellDisplayMode.ColorText };
      properties.push({ id: 'custom.cellOptions', value: cell });
    }
    const name = spec.columns.length > 1 ? `Value #${refId(index)}` : 'Value';
    show(name, [{ id: 'displayName', value: column.title }, ...properties]);
  });
  panel.transformations([
    { id: 'merge', options: {} },
    { id: 'filterFieldsByName', options: { include: { names: shown } } },
    { id: 'organize', options: { indexByName: Object.fromEntries(shown.map((name, at) => [name, at])) } },
  ]);

  const queries = spec.columns.map(({ expr }) =>
    query(spec.only?.(expr) ?? expr)
      .format(prometheus.PromQueryFormat.Table)
      .instant(),
  );
  return framed(panel, spec, { thresholds: steps('text') }, queries);
}

export const row = (title: string) => new dashboard.RowBuilder(title);

/** A choice among the values that `label` has on `series`. */
export function pick(name: string, title: string, series: string, label = name) {
  return new dashboard.QueryVariableBuilder(name)
    .label(title)
    .datasource(DATASOURCE)
    .query(`label_values(${series}, ${label})`)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.NaturalAsc);
}

/** "All" is a pattern and not a list, so that thousands of values do not end up in each query. */
export function pickMany(name: string, title: string, series: string, label = name) {
  return pick(name, title, series, label)
    .multi(true)
    .includeAll(true)
    .allValue('.+')
    .current({ text: 'All', value: '$__all' });
}

export function page(name: PageName, description: string) {
  const { title, clusters } = PAGES[name];
  const others = (Object.keys(PAGES) as PageName[]).filter((other) => other !== name);
  const up = (...matchers: string[]) => targets.where(...matchers).series('up');
  // Outside Kubernetes there is no namespace. A single choice is then empty, and "All" has to match that too.
  const [cluster, namespace] =
    clusters === 'one'
      ? [pick('kafka_cluster', 'Cluster', up()), pick('namespace', 'Namespace', up('kafka_cluster="$kafka_cluster"'))]
      : [
          pickMany('kafka_cluster', 'Cluster', up()),
          pickMany('namespace', 'Namespace', up('kafka_cluster=~"$kafka_cluster"')).allValue('.*'),
        ];
  return new dashboard.DashboardBuilder(`Plimsoll / ${title}`)
    .uid(`plimsoll-${name}`)
    .description(description)
    .tags(['plimsoll', 'kafka'])
    .readonly()
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .time({ from: 'now-3h', to: 'now' })
    .refresh('1m')
    .links(others.map((other) => menuLink(name, other)))
    .withVariable(new dashboard.DatasourceVariableBuilder('datasource').label('Data source').type('prometheus'))
    .withVariable(pickMany('job', 'Job', 'plimsoll_up'))
    .withVariable(pickMany('instance', 'Exporter', 'plimsoll_up{job=~"$job"}'))
    .withVariable(cluster)
    .withVariable(namespace);
}
