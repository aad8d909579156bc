// Figures that the Kafka protocol does not offer. They come from whatever exports the brokers' JMX,
// and each such exporter spells them in its own way.

import type { DashboardBuilder } from '@grafana/grafana-foundation-sdk/dashboard';

import { graph, pickMany, row, stat, words } from './panels.ts';

const JOB = 'job=~"$jmx_job"';
const TOPIC_METRICS = 'kafka_server_brokertopicmetrics';
const REQUEST_METRICS = 'kafka_network_requestmetrics';

/** A broker's total has no topic label; the series that have one would count it twice. */
function meter(name: string): string[] {
  const lower = name.toLowerCase();
  return [
    `${TOPIC_METRICS}_count{${JOB}, topic="", name="${name}PerSec"}`, // the JMX agent without rules
    `${TOPIC_METRICS}_${lower}_total{${JOB}, topic=""}`, // the JMX agent with Strimzi's rules
    `${TOPIC_METRICS}_${lower}persec_total{${JOB}, topic=""}`, // Strimzi's metrics reporter
  ];
}

function perBroker(name: string): string {
  const rates = meter(name).map((series) => `rate(${series}[$__rate_interval])`);
  return `max by (instance) (${rates.join(' or ')})`;
}

function slowest(request: string): string {
  const matchers = `${JOB}, request="${request}"`;
  return `max by (instance) (${REQUEST_METRICS}_99thpercentile{${matchers}, name="TotalTimeMs"} or ${REQUEST_METRICS}_totaltimems{${matchers}, quantile="0.99"})`;
}

const brokers = `max by (instance) (${meter('BytesIn').join(' or ')})`;
const panel = { width: 8, empty: 'No JMX series in this Prometheus' };

export function addJmxRow(page: DashboardBuilder) {
  page
    .withVariable(
      pickMany('jmx_job', 'JMX job', `{__name__=~"${TOPIC_METRICS}_(count|bytesin_total|bytesinpersec_total)"}`, 'job'),
    )
    .withRow(row("From the brokers' JMX"))
    .withPanel(
      stat({
        title: 'Brokers that export JMX',
        description:
          'Plimsoll cannot read these figures. JMX series do not name their cluster, so choose it with "JMX job" above.',
        width: 24,
        height: 3,
        field: {
          unit: 'none',
          mappings: words([
            [0, "None. This row needs Prometheus's JMX agent or Strimzi's metrics reporter on the brokers.", 'gray'],
          ]),
        },
        expr: `count(${brokers}) or vector(0)`,
      }),
    )
    .withPanel(
      graph({
        ...panel,
        title: 'Bytes in',
        description: 'What producers send, by broker. Replication is not counted.',
        field: { unit: 'binBps' },
        lines: [{ legend: '{{instance}}', expr: perBroker('BytesIn') }],
      }),
    )
    .withPanel(
      graph({
        ...panel,
        title: 'Bytes out',
        description: 'What consumers fetch, by broker. Replication is not counted.',
        field: { unit: 'binBps' },
        lines: [{ legend: '{{instance}}', expr: perBroker('BytesOut') }],
      }),
    )
    .withPanel(
      graph({
        ...panel,
        title: 'Failed requests',
        description:
          'Produce and fetch requests that failed on the broker. Routine errors, such as a moved leader, are not counted.',
        field: { unit: 'reqps' },
        lines: [
          { legend: 'produce {{instance}}', expr: perBroker('FailedProduceRequests') },
          { legend: 'fetch {{instance}}', expr: perBroker('FailedFetchRequests'), dashed: true },
        ],
      }),
    )
    .withPanel(
      graph({
        ...panel,
        title: 'Produce latency',
        description: 'The 99th percentile of the time that a broker takes over a produce request.',
        field: { unit: 'ms' },
        lines: [{ legend: '{{instance}}', expr: slowest('Produce') }],
      }),
    )
    .withPanel(
      graph({
        ...panel,
        title: 'Consumer fetch latency',
        description:
          'The 99th percentile. It includes waiting for records, so fetch.max.wait.ms (500 ms) is normal on a quiet topic.',
        field: { unit: 'ms' },
        lines: [{ legend: '{{instance}}', expr: slowest('FetchConsumer') }],
      }),
    )
    .withPanel(
      graph({
        ...panel,
        title: 'Broker CPU',
        description: "CPU time of each broker's process; 100% is one core.",
        field: { unit: 'percentunit' },
        lines: [
          {
            legend: '{{instance}}',
            expr: `max by (instance) (rate(process_cpu_seconds_total{${JOB}}[$__rate_interval])) and ${brokers}`,
          },
        ],
      }),
    );
}
