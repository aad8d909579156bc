// Disks and the topics that fill them, and this week against last.

import {
  bytes,
  count,
  deadline,
  fullness,
  graph,
  page,
  pickMany,
  ratio,
  row,
  seconds,
  steps,
  table,
  whole,
  words,
  type Field,
} from './panels.ts';
import { NEVER, oneCluster, orNever, orZero, top, WHOLE_GRAPH } from './promql.ts';

const DIR = 'broker, dir';
const SHARE = 'broker, dir, topic';
// Sizes are read on every fourth poll, so a rate over less than a few minutes is mostly zeros.
const SIZE_STEP = '2m';
const LAST_WEEK = ' offset 1w';

const brokers = oneCluster.where('broker=~"$broker"');
const dir = (name: string) => brokers.max(DIR, name);
const used = dir('log_dir_used_ratio');
const capacity = dir('log_dir_capacity_bytes');
const kafkaBytes = dir('log_dir_kafka_bytes');

const topics = oneCluster.where('topic=~"$topic"');
const topic = (name: string) => topics.max('topic', name);
const size = topic('topic_size_bytes');
const hourly = (name: string, range?: string) => `3600 * ${topics.rate('topic', name, range)}`;
const meanHourly = (name: string) => `3600 * ${topics.meanRate('topic', name)}`;
const busiest = topics.increase('topic', 'topic_written_bytes_total');
const shares = brokers.where('topic=~"$topic"');
const share = shares.max(SHARE, 'log_dir_topic_size_bytes');
const shareGrowth = shares.max(SHARE, 'log_dir_topic_growth_bytes_per_second');

const largestAndBusiest = (expr: string) => `(${expr}) and on (topic) (topk(25, ${size}) or topk(25, ${busiest}))`;

const orDash = (field: Field): Field => ({ ...field, mappings: words([[NEVER, '-', 'text']]) });

/** Two lines from one figure: as it is, and as it was seven days earlier. */
function weekOnWeek(figure: (offset: string) => string) {
  return [
    { legend: 'this week', expr: figure('') },
    { legend: 'last week', expr: figure(LAST_WEEK), dashed: true },
  ];
}

const writtenBy = (offset: string) => `sum(${hourly('topic_written_bytes_total', `[$__rate_interval]${offset}`)})`;
const recordsBy = (offset: string) =>
  `sum(${topics.rate('topic', 'topic_records_total', `[$__rate_interval]${offset}`)})`;

export const disks = page('disks', 'How full the disks are, which topics fill them, and what a change did.')
  .time({ from: 'now-24h', to: 'now' })
  .withVariable(pickMany('broker', 'Broker', oneCluster.series('broker_up')))
  .withVariable(pickMany('topic', 'Topic', oneCluster.series('topic_partitions')))
  .withPanel(
    table({
      title: 'Log directories',
      description:
        'Directories on one volume repeat its figures. Settles at: the level at which retention will balance the inflow; above 100% the volume fills first. ' +
        "Size limits: the replicas' retention.bytes against the volume; above 100% they do not protect it.",
      width: 24,
      height: 7,
      labels: { broker: 'Broker', dir: 'Directory' },
      sortBy: 'Used',
      columns: [
        {
          title: 'State',
          field: {
            unit: 'none',
            mappings: words([
              [0, 'offline', 'red'],
              [1, 'online', 'green'],
            ]),
          },
          expr: brokers.min(DIR, 'log_dir_online'),
        },
        { title: 'Used', field: fullness, expr: used },
        { title: 'Full in', field: deadline('-'), expr: orNever(brokers.min(DIR, 'log_dir_full_in_seconds'), used) },
        { title: 'Settles at', field: orDash(fullness), expr: orNever(dir('log_dir_steady_state_ratio'), used) },
        {
          title: 'Size limits',
          field: orDash({ ...ratio, thresholds: steps('text', [1, 'red']) }),
          expr: orNever(`${dir('log_dir_retention_limit_bytes')} / ${capacity}`, used),
        },
        { title: 'Growth an hour', field: bytes, expr: `3600 * ${dir('log_dir_growth_bytes_per_second')}` },
        { title: 'Free', field: bytes, expr: brokers.min(DIR, 'log_dir_available_bytes') },
        { title: "Kafka's", field: bytes, expr: kafkaBytes },
        { title: "Not Kafka's", field: bytes, expr: dir('log_dir_other_bytes') },
        { title: 'Moving in', field: bytes, expr: orZero(dir('log_dir_incoming_bytes'), kafkaBytes) },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Used',
      description: 'The 20 fullest directories. Retention deletes whole segments, so a sawtooth is normal.',
      width: 12,
      empty: 'No capacity is known: the exporter dashboard says why',
      field: { ...fullness, max: 1 },
      lines: [
        {
          legend: '{{broker}} {{dir}}',
          expr: top(20, DIR, used, brokers.peak(DIR, 'log_dir_used_ratio', WHOLE_GRAPH)),
        },
      ],
    }),
  )
  .withPanel(
    table({
      title: 'What fills them',
      description: "The largest and the fastest-growing topics of each directory, Kafka's internal topics included.",
      width: 12,
      labels: { topic: 'Topic', broker: 'Broker', dir: 'Directory' },
      only: (expr) => `(${expr}) and (topk(25, ${share}) or topk(25, ${shareGrowth}))`,
      sortBy: 'Growth an hour',
      columns: [
        { title: 'Size', field: bytes, expr: share },
        { title: 'Growth an hour', field: bytes, expr: `3600 * ${shareGrowth}` },
      ],
    }),
  )
  .withRow(row('Topics, over all brokers and replicas'))
  .withPanel(
    graph({
      title: 'Written and deleted an hour',
      description: 'The disks fill while more is written than deleted. Reading frees nothing.',
      width: 8,
      step: SIZE_STEP,
      field: bytes,
      lines: [
        { legend: 'written', expr: writtenBy('') },
        { legend: 'deleted', expr: `sum(${hourly('topic_deleted_bytes_total')})` },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Written an hour, by topic',
      description: 'The ten topics that were written most in this time range.',
      width: 8,
      step: SIZE_STEP,
      field: bytes,
      lines: [
        {
          legend: '{{topic}}',
          expr: top(
            10,
            'topic',
            hourly('topic_written_bytes_total'),
            topics.rate('topic', 'topic_written_bytes_total', WHOLE_GRAPH),
          ),
        },
      ],
    }),
  )
  .withPanel(
    graph({
      title: 'Size, by topic',
      description: 'The ten topics that were largest in this time range.',
      width: 8,
      field: bytes,
      lines: [
        { legend: '{{topic}}', expr: top(10, 'topic', size, topics.peak('topic', 'topic_size_bytes', WHOLE_GRAPH)) },
      ],
    }),
  )
  .withPanel(
    table({
      title: 'Topics',
      description:
        'The 25 largest and the 25 most written. The peak and the hourly means are of this time range. ' +
        'Codec and compression are those of the batches that Plimsoll has read.',
      width: 24,
      height: 10,
      labels: { topic: 'Topic', codec: 'Codec' },
      only: largestAndBusiest,
      sortBy: 'Size',
      columns: [
        { title: 'Size', field: bytes, expr: size },
        { title: 'Peak size', field: bytes, expr: topics.peak('topic', 'topic_size_bytes') },
        { title: 'Written an hour', field: bytes, expr: meanHourly('topic_written_bytes_total') },
        { title: 'Deleted an hour', field: bytes, expr: meanHourly('topic_deleted_bytes_total') },
        { title: 'Record size', field: bytes, expr: topic('topic_record_size_bytes') },
        { title: 'Compression', field: { unit: 'none', decimals: 1 }, expr: topic('topic_compression_ratio') },
        { title: 'Retention', field: seconds, expr: topic('topic_retention_seconds') },
        { title: 'Oldest record', field: seconds, expr: topic('topic_oldest_record_age_seconds') },
        { title: 'Partitions', field: whole, expr: topic('topic_partitions') },
        { title: 'Skew', field: { unit: 'none', decimals: 1 }, expr: topic('topic_skew_ratio') },
        { expr: `topk by (topic) (1, ${topics.max('topic, codec', 'topic_codec_info')})` },
      ],
    }),
  )
  .withRow(row('This week against last: choose a topic to judge a change, such as compression'))
  .withPanel(
    graph({
      title: 'Written an hour',
      description: 'Compare it with the records beside it: fewer bytes for as many records is a saving.',
      width: 6,
      step: SIZE_STEP,
      field: bytes,
      lines: weekOnWeek(writtenBy),
    }),
  )
  .withPanel(
    graph({
      title: 'Records a second',
      description: 'Whether the traffic itself has changed.',
      width: 6,
      step: SIZE_STEP,
      field: count,
      lines: weekOnWeek(recordsBy),
    }),
  )
  .withPanel(
    graph({
      title: 'Disk used by each new record',
      description: 'Bytes written on all replicas for each record. It falls as soon as producers compress.',
      width: 6,
      step: SIZE_STEP,
      field: bytes,
      lines: weekOnWeek((offset) => `${writtenBy(offset)} / 3600 / (${recordsBy(offset)} > 0)`),
    }),
  )
  .withPanel(
    graph({
      title: 'Size',
      description: 'It follows a change only as retention deletes the older batches.',
      width: 6,
      field: bytes,
      lines: weekOnWeek((offset) => `sum(max by (topic) (${topics.series('topic_size_bytes')}${offset}))`),
    }),
  );
