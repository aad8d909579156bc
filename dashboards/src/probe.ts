// The end-to-end probe. Each replica measures for itself, so a line shows the worst of them.

import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';

import { graph, ratio, row, seconds, whole } from './panels.ts';
import { CLUSTER, CLUSTER_LEGEND, manyClusters as scope, top, WHOLE_GRAPH } from './promql.ts';

const BROKER = `${CLUSTER}, broker`;
const legend = `${CLUSTER_LEGEND} {{broker}}`;
const empty = 'needs --probe';

const rate = (name: string, range = '[$__rate_interval]') => `rate(${scope.series(name)}${range})`;

/** The 20 brokers for which `figure` is highest over the whole graph. */
function worst(figure: (range?: string) => string): string {
  const ofBroker = (range?: string) => `max by (${BROKER}) (${figure(range)})`;
  return top(20, BROKER, ofBroker(), ofBroker(WHOLE_GRAPH));
}

const p99 = (name: string) => worst((range) => `histogram_quantile(0.99, ${rate(`${name}_bucket`, range)})`);
const failing = worst(
  (range) => `sum without (stage) (${rate('probe_failures_total', range)}) / ${rate('probe_attempts_total', range)}`,
);
const lost = worst((range = '[$__rate_interval]') => `increase(${scope.series('probe_lost_records_total')}${range})`);

export function addProbeRow(dashboard: DashboardBuilder): void {
  dashboard
    .withRow(row('End-to-end probe'))
    .withPanel(
      graph({
        title: 'Time to write',
        description: 'The 99th percentile until a probe record is acknowledged, on the 20 slowest brokers.',
        width: 6,
        empty,
        field: seconds,
        lines: [{ legend, expr: p99('probe_produce_duration_seconds') }],
      }),
    )
    .withPanel(
      graph({
        title: 'Time to write and read back',
        description: 'The 99th percentile, on the 20 slowest brokers. Probes that time out are failures instead.',
        width: 6,
        empty,
        field: seconds,
        lines: [{ legend, expr: p99('probe_round_trip_duration_seconds') }],
      }),
    )
    .withPanel(
      graph({
        title: 'Probes that fail',
        description: "On the 20 worst brokers. Plimsoll's log says at which stage, and why.",
        width: 6,
        empty,
        field: ratio,
        lines: [{ legend, expr: failing }],
      }),
    )
    .withPanel(
      graph({
        title: 'Probe records lost',
        description: 'Acknowledged, and later missing from the log, on the 20 worst brokers.',
        width: 6,
        empty,
        field: whole,
        lines: [{ legend, expr: lost }],
      }),
    );
}
