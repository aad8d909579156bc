// Pieces of PromQL. A pair of replicas or a sidecar repeats a series under another `instance`,
// so every figure is reduced to one value per subject before anything is added up.

/** The series of one dashboard: those that its variables select. */
export class Scope {
  readonly matchers: string[];

  constructor(...matchers: string[]) {
    this.matchers = matchers;
  }

  where(...matchers: string[]): Scope {
    return new Scope(...this.matchers, ...matchers);
  }

  series(name: string): string {
    return `plimsoll_${name}{${this.matchers.join(', ')}}`;
  }

  max(labels: string, name: string): string {
    return `max by (${labels}) (${this.series(name)})`;
  }

  min(labels: string, name: string): string {
    return `min by (${labels}) (${this.series(name)})`;
  }

  rate(labels: string, name: string, range = '[$__rate_interval]'): string {
    return `max by (${labels}) (rate(${this.series(name)}${range}))`;
  }

  increase(labels: string, name: string, range = '[$__range]'): string {
    return `max by (${labels}) (increase(${this.series(name)}${range}))`;
  }

  /**
   * The mean rate over the time that exporters watched. A plain `rate` would spread it over the whole
   * range, and read low after an install or when pods have been replaced.
   */
  meanRate(labels: string, name: string): string {
    const increase = `increase(${this.series(name)}[$__range])`;
    const polls = `${oneCluster.series('last_poll_timestamp_seconds')}[$__range]`;
    const watched = `max by (job, instance) (max_over_time(${polls}) - min_over_time(${polls}))`;
    return `sum by (${labels}) (${increase}) / sum by (${labels}) (0 * ${increase} + on (job, instance) group_left () ${watched})`;
  }

  peak(labels: string, name: string, range = '[$__range]'): string {
    return `max by (${labels}) (max_over_time(${this.series(name)}${range}))`;
  }
}

export const targets = new Scope('job=~"$job"', 'instance=~"$instance"');
export const oneCluster = targets.where('kafka_cluster="$kafka_cluster"', 'namespace="$namespace"');
export const manyClusters = targets.where('kafka_cluster=~"$kafka_cluster"', 'namespace=~"$namespace"');

/** The labels that tell clusters apart, as in the alerts. Outside Kubernetes, `namespace` is absent. */
export const CLUSTER = 'namespace, kafka_cluster';
export const CLUSTER_LEGEND = '{{kafka_cluster}} {{namespace}}';

/** The range to rank a graph's lines over. A plain `topk` would pick anew at every step. */
export const WHOLE_GRAPH = '[$__range] @ end()';

/** Keeps the series of `expr` whose `labels` are among the `count` highest of `ranking`. */
export function top(count: number, labels: string, expr: string, ranking: string): string {
  return `(${expr}) and on (${labels}) topk(${count}, ${ranking})`;
}

/** For a series that exists only above zero: zero wherever `witness` shows that it was looked for. */
export function orZero(expr: string, witness: string): string {
  return `${expr} or 0 * ${witness}`;
}

/** Stands for "there is no such deadline", which must not look like "unknown". */
export const NEVER = -1;

export function orNever(expr: string, witness: string): string {
  return `${expr} or 0 * ${witness} + ${NEVER}`;
}
