// Plimsoll itself: whether its figures can be trusted, and what they cost. Here replicas stay apart.

import { bytes, faults, graph, page, row, seconds, steps, table, timeline, whole, words } from './panels.ts';
import { CLUSTER, CLUSTER_LEGEND, manyClusters as scope, targets } from './promql.ts';

const WATCH = `instance, ${CLUSTER}`;
const COLLECTOR = `${CLUSTER}, collector`;
const COLLECTOR_LEGEND = `${CLUSTER_LEGEND} {{collector}}`;

const rate = (name: string) => `rate(${scope.series(name)}[$__rate_interval])`;
const ofProcess = (expr: string) => `max by (instance) (${expr}) and ${scope.max('instance', 'up')}`;
const process = (name: string) => `${name}{${targets.matchers.join(', ')}}`;
const state = (bad: string, good: string) =>
  words([
    [0, bad, 'red'],
    [1, good, 'green'],
  ]);

export const exporter = page('exporter', "Whether Plimsoll's figures can be trusted, and what they cost.")
  .withPanel(
    table({
      title: 'Exporters',
      description:
        'A row for each process and cluster. Dropped series are partition series past --max-series; totals stay complete.',
      width: 24,
      height: 6,
      labels: {
        kafka_cluster: 'Cluster',
        namespace: 'Namespace',
        instance: 'Exporter',
        mode: 'Mode',
        version: 'Version',
      },
      columns: [
        {
          title: 'Kafka',
          field: { unit: 'none', mappings: state('unreachable', 'reachable') },
          expr: scope.max(WATCH, 'up'),
        },
        {
          title: 'Last poll',
          field: { ...seconds, thresholds: steps('text', [120, 'red']) },
          expr: `time() - ${scope.max(WATCH, 'last_poll_timestamp_seconds')}`,
        },
        { title: 'Poll interval', field: seconds, expr: scope.max(WATCH, 'poll_interval_seconds') },
        { title: 'Dropped series', field: faults, expr: scope.max(WATCH, 'series_dropped') },
        {
          title: 'Last reload',
          field: { unit: 'none', mappings: state('refused', 'accepted') },
          expr: `(0 * ${scope.max(WATCH, 'up')}) + on (instance) group_left () ${targets.min('instance', 'config_last_reload_successful')}`,
        },
        {
          expr: `${scope.max(`${WATCH}, mode`, 'exporter_info')} * on (instance) group_left (version) topk by (instance) (1, ${targets.series('build_info')})`,
        },
      ],
    }),
  )
  .withPanel(
    timeline({
      title: 'Collectors',
      description:
        'Failing means that some part of a collector failed on some exporter. What it could not read is absent, not zero.',
      width: 12,
      height: 10,
      perPage: 20,
      field: { unit: 'none', mappings: state('failing', 'ok') },
      legend: COLLECTOR_LEGEND,
      expr: scope.min(COLLECTOR, 'collector_up'),
    }),
  )
  .withPanel(
    table({
      title: 'What cannot be seen, and why',
      description: 'Errors in this time range, rights that Kafka has refused, and brokers whose disk use is unknown.',
      width: 12,
      height: 10,
      empty: '-',
      labels: {
        kafka_cluster: 'Cluster',
        namespace: 'Namespace',
        collector: 'Collector',
        reason: 'Reason',
        operation: 'Needs',
        resource: 'On',
        broker: 'Broker',
      },
      columns: [
        {
          expr: [
            `${scope.increase(`${COLLECTOR}, reason`, 'collector_errors_total')} > 0`,
            scope.max(`${COLLECTOR}, operation, resource`, 'missing_right_info'),
            scope.max(`${CLUSTER}, broker, reason`, 'broker_disk_unknown_info'),
          ].join('\nor '),
        },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Time a collector takes',
      description:
        'On the slowest exporter. When their sum nears the poll interval, lengthen it or exclude some groups.',
      width: 12,
      field: seconds,
      lines: [{ legend: COLLECTOR_LEGEND, expr: scope.max(COLLECTOR, 'collector_duration_seconds') }],
    }),
  )
  .withPanel(
    graph({
      title: 'Time since a collector succeeded',
      description:
        'On the exporter where it is longest. Slow collectors run only on some polls, and so draw a sawtooth.',
      width: 12,
      field: seconds,
      lines: [
        {
          legend: COLLECTOR_LEGEND,
          expr: `time() - ${scope.min(COLLECTOR, 'collector_last_success_timestamp_seconds')}`,
        },
      ],
    }),
  )
  .withRow(row('What it costs Kafka, all exporters together'))
  .withPanel(
    graph({
      title: 'Requests',
      description: 'They grow with brokers and exporters. Scrapes cause none.',
      width: 8,
      field: { unit: 'reqps' },
      lines: [{ legend: '{{api}}', expr: `sum by (api) (${rate('kafka_requests_total')})` }],
    }),
  )
  .withPanel(
    graph({
      title: 'Bytes received',
      description: "Fetch is the reading of records' timestamps, which has a budget.",
      width: 8,
      field: { unit: 'binBps' },
      lines: [{ legend: '{{api}}', expr: `sum by (api) (${rate('kafka_received_bytes_total')})` }],
    }),
  )
  .withPanel(
    graph({
      title: 'Time to answer',
      description: "The 99th percentile of Plimsoll's own requests, the network included.",
      width: 8,
      field: seconds,
      lines: [
        {
          legend: '{{api}}',
          expr: `histogram_quantile(0.99, sum by (api, le) (${rate('kafka_request_duration_seconds_bucket')}))`,
        },
      ],
    }),
  )
  .withRow(row('What it costs to run'))
  .withPanel(
    graph({
      title: 'CPU',
      description: '100% is one core.',
      width: 6,
      field: { unit: 'percentunit' },
      lines: [
        { legend: '{{instance}}', expr: ofProcess(`rate(${process('process_cpu_seconds_total')}[$__rate_interval])`) },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Memory',
      description: 'Resident memory. It follows the number of partitions and commits.',
      width: 6,
      field: bytes,
      lines: [{ legend: '{{instance}}', expr: ofProcess(process('process_resident_memory_bytes')) }],
    }),
  )
  .withPanel(
    graph({
      title: 'Open files',
      description: 'Mostly connections: a few to each broker.',
      width: 6,
      field: whole,
      lines: [{ legend: '{{instance}}', expr: ofProcess(process('process_open_fds')) }],
    }),
  )
  .withPanel(
    graph({
      title: 'Series in a scrape',
      description: 'To lower it, choose a coarser --detail or a lower --max-series.',
      width: 6,
      field: whole,
      lines: [{ legend: '{{instance}}', expr: ofProcess(process('scrape_samples_scraped')) }],
    }),
  );
