// Is anything wrong, and how long do we have? The first screen answers; the rest shows how it came about.

import { addJmxRow } from './jmx.ts';
import {
  count,
  deadline,
  faults,
  fullness,
  graph,
  open,
  page,
  ratio,
  row,
  seconds,
  stat,
  steps,
  table,
  whole,
  words,
} from './panels.ts';
import { addPipelineRow } from './pipelines.ts';
import { addProbeRow } from './probe.ts';
import { CLUSTER, CLUSTER_LEGEND, manyClusters as scope, orNever, orZero, top, WHOLE_GRAPH } from './promql.ts';
import { marginAtRisk, statusField, statusRank, troubled } from './status.ts';

const GROUP = `${CLUSTER}, group`;
const DIR = `${CLUSTER}, broker, dir`;

const abandoned = scope.where('status="abandoned"').series('group_status');
const inUse = (expr: string) => `(${expr} unless on (${GROUP}) ${abandoned})`;
const inTrouble = troubled(scope, GROUP);
const wait = scope.max(GROUP, 'group_wait_seconds');
const lateness = `${wait} / ${scope.max(GROUP, 'group_lag_objective_seconds')}`;
const margin = marginAtRisk(scope, GROUP);
const groupsSeen = `count(${scope.where('collector="commits"').series('collector_up')} == 1)`;

const used = scope.max(DIR, 'log_dir_used_ratio');
const fullIn = scope.min(DIR, 'log_dir_full_in_seconds');
const total = (name: string) => `sum(${scope.max(CLUSTER, name)})`;

const firing =
  'ALERTS{alertstate="firing", alertname=~"(Kafka|Plimsoll).+", kafka_cluster=~"$kafka_cluster|", namespace=~"$namespace|"}';

export const overview = page('overview', 'Whether anything is wrong with Kafka, and how much time is left.')
  .withPanel(
    stat({
      title: 'Clusters out of sight',
      description: 'Clusters seen in this time range that no exporter can read now. The other figures leave them out.',
      width: 3,
      field: faults,
      expr: orZero(
        `count(${scope.peak(CLUSTER, 'up')} unless ${scope.max(CLUSTER, 'up')} == 1)`,
        `count(${scope.series('up')})`,
      ),
    }),
  )
  .withPanel(
    stat({
      title: 'Brokers down',
      description: 'Brokers that hold replicas and answer no exporter.',
      width: 3,
      field: faults,
      expr: `sum(1 - ${scope.max(`${CLUSTER}, broker`, 'broker_up')})`,
    }),
  )
  .withPanel(
    stat({
      title: 'Partitions offline',
      description: 'Partitions without a leader: nothing can be written to them or read from them.',
      width: 3,
      field: faults,
      expr: total('offline_partitions'),
    }),
  )
  .withPanel(
    stat({
      title: 'Groups in trouble',
      description:
        'Groups that are losing data, falling or staying behind, rebalancing, not committing, or standing still past their objective. Muted groups are left out.',
      width: 3,
      field: faults,
      expr: orZero(`count(${inTrouble})`, groupsSeen),
    }),
  )
  .withPanel(
    stat({
      title: 'Longest wait',
      description: 'How long the oldest unread record has waited, over all groups that are not abandoned.',
      width: 3,
      field: seconds,
      expr: `max${inUse(wait)}`,
    }),
  )
  .withPanel(
    stat({
      title: 'Records expire in',
      description: 'Time until retention first deletes a record that a late group has not read.',
      width: 3,
      field: deadline('none at risk'),
      expr: orNever(`min${inUse(margin)}`, groupsSeen),
    }),
  )
  .withPanel(
    stat({
      title: 'Fullest disk',
      description: 'The used share of the fullest volume that holds a log directory.',
      width: 3,
      field: fullness,
      expr: `max(${used})`,
    }),
  )
  .withPanel(
    stat({
      title: 'A disk is full in',
      description: 'The soonest that any volume fills, allowing for what retention will delete.',
      width: 3,
      field: deadline('none filling'),
      expr: orNever(`min(${fullIn})`, `count(${used})`),
    }),
  )
  .withPanel(
    table({
      title: 'Groups, worst first',
      description:
        'Up to 25 groups in trouble, and the 25 that are latest against their objective. Abandoned groups are left out.',
      width: 14,
      height: 10,
      labels: { group: 'Group', kafka_cluster: 'Cluster', namespace: 'Namespace' },
      links: { group: open('group', 'row', 'kafka_cluster', 'namespace', 'group') },
      only: (expr) => `(${expr}) and on (${GROUP}) (topk(25, ${inTrouble}) or topk(25, ${inUse(lateness)}))`,
      sortBy: 'Status',
      columns: [
        { title: 'Status', field: statusField, expr: statusRank(scope, GROUP) },
        { title: 'Wait', field: seconds, expr: wait },
        { title: 'Of objective', field: { ...ratio, thresholds: steps('text', [1, 'red']) }, expr: lateness },
        { title: 'Lag', field: count, expr: scope.max(GROUP, 'group_lag_records') },
        { title: 'Expires in', field: deadline('-'), expr: orNever(margin, wait) },
      ],
    }),
  )
  .withPanel(
    table({
      title: 'Disks, fullest first',
      description: 'The 25 fullest log directories, those that fill soonest, and any that are offline.',
      width: 10,
      height: 10,
      labels: { broker: 'Broker', dir: 'Directory', kafka_cluster: 'Cluster', namespace: 'Namespace' },
      links: { broker: open('disks', 'row', 'kafka_cluster', 'namespace', 'broker') },
      only: (expr) =>
        `(${expr}) and on (${DIR}) (topk(25, ${used}) or bottomk(10, ${fullIn}) or ${scope.min(DIR, 'log_dir_online')} == 0)`,
      sortBy: 'Used',
      columns: [
        {
          title: 'Used',
          field: { ...fullness, mappings: words([[2, 'offline', 'red']]) },
          expr: `2 + (${scope.min(DIR, 'log_dir_online')} == 0) or ${used}`,
        },
        { title: 'Full in', field: deadline('-'), expr: orNever(fullIn, used) },
      ],
    }),
  )
  .withPanel(
    table({
      title: 'Alerts firing',
      description: "Plimsoll's alerts that fire in this Prometheus now, silenced or not.",
      width: 24,
      height: 6,
      empty: '-',
      labels: {
        alertname: 'Alert',
        severity: 'Severity',
        kafka_cluster: 'Cluster',
        namespace: 'Namespace',
        group: 'Group',
        topic: 'Topic',
        broker: 'Broker',
        dir: 'Directory',
      },
      columns: [{ expr: `topk(100, max by (alertname, severity, ${GROUP}, topic, broker, dir) (${firing}))` }],
    }),
  )
  .withRow(row('How it came about'))
  .withPanel(
    graph({
      title: 'Longest waits',
      description: 'The ten groups with the longest wait in this time range. Click a line to open its group.',
      width: 12,
      field: { ...seconds, links: [open('group', 'line', 'kafka_cluster', 'namespace', 'group')] },
      lines: [
        {
          legend: `{{group}} in ${CLUSTER_LEGEND}`,
          expr: top(
            10,
            GROUP,
            wait,
            `${scope.peak(GROUP, 'group_wait_seconds', WHOLE_GRAPH)} unless on (${GROUP}) ${abandoned} @ end()`,
          ),
        },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Fullest disks',
      description: 'The ten log directories that were fullest in this time range.',
      width: 12,
      field: { ...fullness, max: 1, links: [open('disks', 'line', 'kafka_cluster', 'namespace', 'broker')] },
      lines: [
        {
          legend: `{{broker}} {{dir}} in ${CLUSTER_LEGEND}`,
          expr: top(10, DIR, used, scope.peak(DIR, 'log_dir_used_ratio', WHOLE_GRAPH)),
        },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Records written a second',
      description: 'The growth of all log ends, by cluster.',
      width: 12,
      field: count,
      lines: [
        {
          legend: CLUSTER_LEGEND,
          expr: `sum by (${CLUSTER}) (${scope.rate(`${CLUSTER}, topic`, 'topic_records_total')})`,
        },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Partitions at risk',
      description: 'Below the minimum of in-sync replicas, a partition refuses producers that use acks=all.',
      width: 12,
      field: whole,
      lines: [
        { legend: 'offline', expr: total('offline_partitions') },
        { legend: 'below min.insync.replicas', expr: total('under_min_isr_partitions') },
        { legend: 'under-replicated', expr: total('under_replicated_partitions') },
        { legend: 'being moved', expr: total('reassigning_partitions'), dashed: true },
      ],
    }),
  );

addPipelineRow(overview);
addProbeRow(overview);
addJmxRow(overview);
