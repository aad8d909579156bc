// One consumer group: how late it is, which way it is heading, and where it is stuck.

import {
  bytes,
  count,
  deadline,
  faults,
  graph,
  open,
  page,
  pick,
  row,
  seconds,
  stat,
  steps,
  table,
  timeline,
  whole,
  words,
} from './panels.ts';
import { NEVER, oneCluster, orNever, orZero, top, WHOLE_GRAPH } from './promql.ts';
import { marginAtRisk, statusField, statusRank } from './status.ts';

const PARTITION = 'topic, partition';

const scope = oneCluster.where('group="$group"');
const value = (name: string) => scope.max('group', name);
const wait = value('group_wait_seconds');
const objective = value('group_lag_objective_seconds');
const known = value('group_info');

const topicLag = scope.max('topic', 'group_topic_lag_records');
const ownTopics = `max by (topic) (${scope.series('group_topic_lag_records')} or ${scope.series('group_topic_uncommitted_partitions')})`;
const topicFault = (name: string) => orZero(scope.max('topic', name), ownTopics);
const written = `${oneCluster.rate('topic', 'topic_records_total')} and ${topicLag}`;
const partitionAge = scope.max(PARTITION, 'group_partition_lag_seconds');
const partitionLag = scope.max(PARTITION, 'group_partition_lag_records');
const blocker = scope.max('group, topic, transactional_id', 'group_blocking_transaction_age_seconds');
const noPartitions = 'No partition series: see --detail and --max-series';

export const group = page('group', 'How late one group is, which way it is heading, and where it is stuck.')
  .withVariable(pick('group', 'Group', oneCluster.series('group_info')))
  .withPanel(
    stat({
      title: 'Status',
      description: "The worst of the group's partitions over the trend window.",
      width: 4,
      field: statusField,
      expr: statusRank(scope, 'group'),
    }),
  )
  .withPanel(
    stat({
      title: 'Wait',
      description: 'How long its oldest unread record has been in the log.',
      width: 4,
      field: seconds,
      expr: wait,
    }),
  )
  .withPanel(
    stat({
      title: 'Lag',
      description: 'Unread records on all partitions that have a commit.',
      width: 3,
      field: count,
      expr: value('group_lag_records'),
    }),
  )
  .withPanel(
    stat({
      title: 'Backlog',
      description: 'The unread records at their mean stored size.',
      width: 3,
      field: bytes,
      expr: value('group_lag_bytes'),
    }),
  )
  .withPanel(
    stat({
      title: 'Caught up in',
      description:
        'At the present rates of reading and writing. A dash: there is nothing to catch up, or the lag is not falling.',
      width: 3,
      field: { unit: 'dtdurations', mappings: words([[NEVER, '-', 'gray']]) },
      expr: orNever(value('group_catch_up_seconds'), wait),
    }),
  )
  .withPanel(
    stat({
      title: 'Records expire in',
      description:
        'Time until retention first deletes a record that this group has not read. Shown once the group is late, or has used up half of that time.',
      width: 4,
      field: deadline('none at risk'),
      expr: orNever(marginAtRisk(scope, 'group'), wait),
    }),
  )
  .withPanel(
    stat({
      title: 'Unknown partitions',
      description:
        'Partitions whose lag or age could not be read. Above zero, the figures beside this one are too low.',
      width: 3,
      field: { ...whole, thresholds: steps('green', [1, 'orange']) },
      expr: value('group_unknown_partitions'),
    }),
  )
  .withPanel(
    timeline({
      title: 'Status over time',
      description: 'A gap is a time when the group did not exist or could not be read.',
      width: 24,
      height: 3,
      field: statusField,
      legend: 'status',
      expr: statusRank(scope, 'group'),
    }),
  )
  .withPanel(
    graph({
      title: 'Wait against its objective',
      description: "The age goes by the record's own timestamp. It is above the wait when old records are replayed.",
      width: 8,
      field: seconds,
      lines: [
        { legend: 'wait', expr: wait },
        { legend: 'age', expr: value('group_lag_seconds') },
        { legend: 'uncertainty of the age', expr: value('group_lag_uncertainty_seconds') },
        { legend: 'objective', expr: objective, dashed: true },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Lag by topic',
      description:
        'Unread records on the ten topics with most. A sawtooth that keeps returning is only the commit interval.',
      width: 8,
      field: count,
      lines: [
        {
          legend: '{{topic}}',
          expr: top(10, 'topic', topicLag, scope.peak('topic', 'group_topic_lag_records', WHOLE_GRAPH)),
        },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Records written and read a second',
      description:
        'If reading fell, look at the consumers and what they wait on. If writing rose, look at the producers.',
      width: 8,
      field: count,
      lines: [
        { legend: 'written', expr: `sum(${written})` },
        { legend: 'read', expr: `sum(${scope.rate('topic', 'group_topic_consumed_records_total')})` },
      ],
    }),
  )
  .withRow(row('Where it is stuck'))
  .withPanel(
    table({
      title: 'Topics',
      description:
        'Lost: deleted unread. Ahead: committed past the end. Unowned: no member reads them. Uncommitted: their lag cannot be seen.',
      width: 24,
      height: 6,
      labels: { topic: 'Topic' },
      links: { topic: open('disks', 'row', 'topic') },
      sortBy: 'Age',
      columns: [
        { title: 'Age', field: seconds, expr: scope.max('topic', 'group_topic_lag_seconds') },
        { title: 'Lag', field: count, expr: topicLag },
        { title: 'Records lost', field: faults, expr: topicFault('group_topic_lost_records') },
        { title: 'Records ahead', field: faults, expr: topicFault('group_topic_ahead_records') },
        { title: 'Partitions', field: whole, expr: `${oneCluster.max('topic', 'topic_partitions')} and ${ownTopics}` },
        { title: 'Unowned', field: faults, expr: topicFault('group_topic_unowned_partitions') },
        { title: 'Uncommitted', field: faults, expr: topicFault('group_topic_uncommitted_partitions') },
        {
          title: 'In open transactions',
          field: count,
          expr: orZero(`${oneCluster.max('topic', 'topic_open_transaction_records')} and ${ownTopics}`, ownTopics),
        },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Oldest partitions',
      description:
        'The age of the next unread record, on the ten worst. One line rising alone is a poison record, a hung member or a hot key.',
      width: 14,
      empty: noPartitions,
      field: seconds,
      lines: [
        {
          legend: '{{topic}}/{{partition}}',
          expr: top(10, PARTITION, partitionAge, scope.peak(PARTITION, 'group_partition_lag_seconds', WHOLE_GRAPH)),
        },
      ],
    }),
  )
  .withPanel(
    table({
      title: 'Partitions',
      description: 'The 25 partitions with the oldest unread record, and the 25 with most unread records.',
      width: 10,
      labels: { topic: 'Topic', partition: 'Partition' },
      only: (expr) => `${expr} and (topk(25, ${partitionAge}) or topk(25, ${partitionLag}))`,
      sortBy: 'Age',
      columns: [
        { title: 'Age', field: seconds, expr: partitionAge },
        { title: 'Lag', field: count, expr: partitionLag },
      ],
    }),
  )
  .withPanel(
    table({
      title: 'Who holds the worst partition',
      description: 'The member to look at first. Empty while the group is ok.',
      width: 24,
      height: 4,
      empty: '-',
      labels: { topic: 'Topic', worst_partition: 'Partition', client_id: 'Client id', client_host: 'Host' },
      columns: [{ expr: scope.max('topic, worst_partition, client_id, client_host', 'group_worst_partition_info') }],
    }),
  )
  .withRow(row('Offsets'))
  .withPanel(
    stat({
      title: 'Commits last moved',
      description: 'How long ago. A dash: none has moved since Plimsoll started.',
      width: 4,
      height: 5,
      field: { unit: 'dtdurations', mappings: words([[NEVER, '-', 'gray']]) },
      expr: orNever(`clamp_min(time() - ${value('group_last_commit_timestamp_seconds')}, 0)`, known),
    }),
  )
  .withPanel(
    stat({
      title: 'Offsets expire in',
      description:
        'Time until Kafka may delete the offsets of a stopped group. Unknown without DescribeConfigs on the cluster, or while its stop cannot be dated.',
      width: 4,
      height: 5,
      field: deadline('has members'),
      expr: orNever(scope.min('group', 'group_offsets_expire_in_seconds'), `(${value('group_members')} > 0)`),
    }),
  )
  .withPanel(
    graph({
      title: 'Records skipped',
      description: 'Unread records that a forward reset of the offsets has passed.',
      width: 8,
      height: 5,
      field: count,
      lines: [
        { legend: 'skipped', expr: scope.increase('group', 'group_skipped_records_total', '[$__rate_interval]') },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Age of the blocking transaction',
      description: 'The oldest open transaction that the group has read up to, once it has been open for 30 s.',
      width: 8,
      height: 5,
      field: seconds,
      lines: [
        {
          legend: '{{topic}} {{transactional_id}}',
          expr: `${blocker} or on (group) 0 * ${known}`,
        },
      ],
    }),
  )
  .withRow(row('Members'))
  .withPanel(
    graph({
      title: 'Members',
      description: 'An idle member owns no partition. While there are some, adding more cannot help.',
      width: 8,
      field: whole,
      lines: [
        { legend: 'members', expr: value('group_members') },
        { legend: 'idle', expr: value('group_idle_members') },
        {
          legend: 'most partitions held minus fewest',
          expr: orZero(value('group_assignment_spread_partitions'), known),
          dashed: true,
        },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Rebalances and rewinds',
      description: 'A rebalance replays uncommitted work. A rewind is a commit that moved backwards.',
      width: 8,
      field: whole,
      lines: [
        { legend: 'rebalances', expr: scope.increase('group', 'group_rebalances_total', '[$__rate_interval]') },
        { legend: 'rewinds', expr: scope.increase('group', 'group_rewinds_total', '[$__rate_interval]') },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Records lost a second',
      description:
        'Records that retention deleted before the group read them. This stays on view after the consumer has moved on.',
      width: 8,
      field: count,
      lines: [{ legend: 'lost', expr: scope.rate('group', 'group_lost_records_total') }],
    }),
  );
