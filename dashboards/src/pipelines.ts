// What can be broken while every group is healthy: producers, dead-letter topics, Kafka Connect and MirrorMaker.

import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';

import { graph, row, seconds, whole } from './panels.ts';
import { CLUSTER, CLUSTER_LEGEND, manyClusters as scope, top, WHOLE_GRAPH } from './promql.ts';

const TOPIC = `${CLUSTER}, topic`;
const GROUP = `${CLUSTER}, group`;
const CONNECT = `${CLUSTER}, connect_cluster`;
const ofTopic = `{{topic}} in ${CLUSTER_LEGEND}`;

const silence = `(time() - ${scope.max(TOPIC, 'topic_last_write_timestamp_seconds')})`;
const withLimit = `${silence} and on (${TOPIC}) ${scope.series('topic_max_silence_seconds')}`;
const silenceAtEnd = `-${scope.peak(TOPIC, 'topic_last_write_timestamp_seconds', WHOLE_GRAPH)}`;
const limited = `${silenceAtEnd} and on (${TOPIC}) ${scope.peak(TOPIC, 'topic_max_silence_seconds', WHOLE_GRAPH)}`;

const offsets = scope.series('topic_dead_letter_offsets');
const deadLetters = (range: string) =>
  `max by (${TOPIC}) (max_over_time(${offsets}${range})) - min by (${TOPIC}) (min_over_time(${offsets}${range}))`;

const tasks = `count by (${CONNECT}, state) (${scope.max(`${CONNECT}, connector, task, state`, 'connector_task_state')})`;

const mirrors = scope.where('group=~"mirror:.+"');

export function addPipelineRow(dashboard: DashboardBuilder): void {
  dashboard
    .withRow(row('Pipelines'))
    .withPanel(
      graph({
        title: 'Time since the last record',
        description: 'Of the topics whose rule has max_silence, the ten that have been silent longest.',
        width: 6,
        empty: 'needs max_silence',
        field: seconds,
        lines: [{ legend: ofTopic, expr: top(10, TOPIC, withLimit, limited) }],
      }),
    )
    .withPanel(
      graph({
        title: 'Dead letters in 15 minutes',
        description: 'New records on the ten dead-letter topics that took most in this time range.',
        width: 6,
        empty: 'needs dead_letter',
        field: whole,
        lines: [{ legend: ofTopic, expr: top(10, TOPIC, deadLetters('[15m]'), deadLetters(WHOLE_GRAPH)) }],
      }),
    )
    .withPanel(
      graph({
        title: 'Kafka Connect tasks',
        description: 'By state. The lines stop while no worker answers.',
        width: 6,
        empty: 'needs connect',
        field: whole,
        lines: [{ legend: `{{state}} on {{connect_cluster}} in ${CLUSTER_LEGEND}`, expr: tasks }],
      }),
    )
    .withPanel(
      graph({
        title: 'MirrorMaker behind by',
        description: 'The ten slowest flows. MirrorMaker saves its position only once a minute by default.',
        width: 6,
        empty: 'needs mirrors',
        field: seconds,
        lines: [
          {
            legend: `{{group}} from ${CLUSTER_LEGEND}`,
            expr: top(
              10,
              GROUP,
              mirrors.max(GROUP, 'group_wait_seconds'),
              mirrors.peak(GROUP, 'group_wait_seconds', WHOLE_GRAPH),
            ),
          },
        ],
      }),
    );
}
