import type { JsonObject } from './json';

/** A Helm chart at one version. */
export interface Chart {
  /** `https://…` for a chart repository, `oci://…` for a registry. */
  readonly repository: string;
  readonly name: string;
  readonly version: string;
  /** The repository that the chart was copied from, so that its contract still applies. */
  readonly copyOf?: string;
}

/** A chart, its pinned version and its values. */
export interface Release {
  readonly name: string;
  readonly namespace: string;
  readonly chart: Chart;
  readonly values: JsonObject;
}

const withoutScheme = (url: string): string => url.replace(/^[a-z]+:\/\//, '').replace(/\/+$/, '');

/** A chart's identity, whatever its version: `charts.jetstack.io/cert-manager`. */
export function chartId({ repository, name }: Omit<Chart, 'version'>): string {
  return `${withoutScheme(repository)}/${name}`;
}

/** Whether `chart` is the chart with that id, at its home or in a mirror. */
export function isChart(chart: Omit<Chart, 'version'>, id: string): boolean {
  // Nearly every comparison fails on the name alone.
  return (id.endsWith(chart.name) || chart.name.includes('/')) && `/${chartId(chart)}`.endsWith(`/${id}`);
}

/** A mirror keeps each repository under its host and path, since chart names such as `gateway` repeat. */
export function mirrored(chart: Chart, mirror: string | undefined): Chart {
  if (mirror === undefined) return chart;
  return { ...chart, repository: `${mirror.replace(/\/+$/, '')}/${withoutScheme(chart.repository)}` };
}
