/** Adds what each release yields: rendered by Helm where its chart was pulled, else as its contract says. */
import { MissingProgramError } from '../../io/process';
import { releaseOf } from '../../model/application';
import { type ChartContract, contractFor } from '../../model/contract';
import { at, isObject, type Json, type JsonObject, merge, objectAt, objectsAt } from '../../model/json';
import { groupOf, isKubeObject, type KubeObject, qualified, titleOf } from '../../model/objects';
import { chartId, type Release } from '../../model/release';
import { typedAsHelm, withSetting } from '../../model/values';
import { hasPlaceholder, parsePlaceholder } from '../../model/symbols';
import { memoize } from '../cluster/collections';
import type { Located, LocatedRelease, Origin } from '../input';
import type { Reading } from '../readers/reading';
import { embedded } from '../readers/resources';
import { mapText, someText } from '../readers/values';
import { HelmError } from './helm';
import { inNamespace } from '../readers/scope';
import { type ChartStore, renderPulled, trustedArchive } from './store';
import { unknownValuesIn } from './unknown-values';

export interface ExpandOptions {
  readonly contracts?: readonly ChartContract[];
  /** Left out: no chart is rendered. */
  readonly store?: ChartStore;
}

const isApplication = (object: KubeObject): boolean =>
  object.kind === 'Application' && groupOf(object) === 'argoproj.io';

/** An Application has `sources`, or else one `source`. */
export function sourcesOf(application: KubeObject): JsonObject[] {
  const sources = objectsAt(application, 'spec', 'sources');
  return sources.length > 0 ? sources : [objectAt(application, 'spec', 'source')];
}

/** As in Argo CD, `valuesObject` replaces `values`, either goes over the values files, and parameters go over all. */
export function helmValuesOf({ object, origin }: Located, source: JsonObject, files: JsonObject = {}): JsonObject {
  const valuesObject = at(source, 'helm', 'valuesObject');
  const [written = {}] = isObject(valuesObject)
    ? [valuesObject]
    : embedded(at(source, 'helm', 'values'), `helm.values of ${titleOf(object)}`, origin).filter(isObject);
  return objectsAt(source, 'helm', 'parameters').reduce(
    (result: JsonObject, { name, value = '', forceString }) =>
      withSetting(result, String(name), forceString ? String(value) : typedAsHelm(String(value))),
    merge(files, written),
  );
}

/** A release for each chart source. */
function releasesOf(located: Located): LocatedRelease[] {
  const { object, origin } = located;
  return sourcesOf(object).flatMap((source) => {
    const release = releaseOf({ ...object, spec: { ...objectAt(object, 'spec'), source } });
    return release ? [{ release: { ...release, values: helmValuesOf(located, source) }, origin, expanded: false }] : [];
  });
}

/** Every release in the input: Terraform's, and those of Argo CD's Applications. */
export function releasesIn({ objects, implied = [], releases = [], chartCopies = [] }: Reading): LocatedRelease[] {
  const originals = new Map(chartCopies.map((chart) => [chartId(chart), chart.copyOf]));
  const applications = [...objects, ...implied].filter(
    ({ object, origin }) => isApplication(object) && !origin.followed,
  );
  return [...releases, ...applications.flatMap(releasesOf)].map((located) => {
    const { release } = located;
    const copyOf = originals.get(chartId(release.chart));
    return copyOf ? { ...located, release: { ...release, chart: { ...release.chart, copyOf } } } : located;
  });
}

interface Rendering {
  readonly objects: readonly KubeObject[];
  readonly from: 'helm' | 'contract';
  readonly unknownValues?: LocatedRelease['unknownValues'];
}

async function render(release: Release, { contracts = [], store }: ExpandOptions): Promise<Rendering | undefined> {
  // With a whole file of values unknown, the chart's defaults would only mislead.
  if ('<unknown>' in release.values) return undefined;
  const archive = store && trustedArchive(store, release.chart);
  if (archive) {
    try {
      const objects = await renderPulled(store, archive, release);
      return { objects, from: 'helm', unknownValues: await unknownValuesIn(archive, release.values) };
    } catch (error) {
      if (!(error instanceof HelmError)) throw error;
      // A placeholder is text, where the chart may expect a map or a list.
      if (!/<(unknown|selector):/.test(JSON.stringify(release.values)))
        throw new HelmError(`Helm cannot render ${release.name}: ${error.message}`);
    }
  }
  const exact = /^v?\d+\.\d+\.\d+/.test(release.chart.version) && !hasPlaceholder(release.chart.version);
  const contract = exact ? contractFor(contracts, release.chart) : undefined;
  return contract && { objects: contract.yields(release), from: 'contract' };
}

const isManifestFile = ({ path, live }: Origin): boolean => path === undefined && !live;
const isSelector = (text: string): boolean => text.startsWith('<selector:');
const awaitsSelector = (value: Json): boolean => someText(value, isSelector);

/** Replaces each `<selector:ns/name>` whose Service is among `objects`. */
function selectorResolver(objects: readonly Located[]): (value: JsonObject) => JsonObject {
  const selectorsOf = memoize((all: readonly Located[]) => {
    const services = all.filter(({ object }) => object.kind === 'Service');
    return new Map(services.map(({ object }) => [qualified(object.metadata), at(object, 'spec', 'selector')]));
  });
  const resolve = (text: string): Json => {
    const symbol = parsePlaceholder(text);
    return (symbol?.kind === 'selector' && selectorsOf(objects).get(symbol.subject)) || text;
  };
  return (value) => (awaitsSelector(value) ? objectAt(mapText(value, resolve)) : value);
}

export async function expand(reading: Reading, options: ExpandOptions = {}): Promise<Reading> {
  const found = releasesIn(reading);
  // Namespaces and Secrets are often made ahead of a chart, so they are no sign that it was rendered.
  const rendered = new Set(
    (found.length > 0 ? reading.objects : [])
      .filter(({ object, origin }) => isManifestFile(origin) && !['Namespace', 'Secret'].includes(object.kind))
      .map(({ object }) => titleOf(object)),
  );
  const live = new Set(reading.objects.filter(({ origin }) => origin.live).map(({ object }) => titleOf(object)));
  const expandOne = async (located: LocatedRelease): Promise<Reading> => {
    const { release, origin } = located;
    // The reader of a repository renders the releases that it finds.
    if (origin.followed) return { objects: [], releases: [located] };
    let rendering: Rendering | undefined;
    try {
      rendering = origin.live ? undefined : await render(release, options);
    } catch (error) {
      if (!isManifestFile(origin) || !(error instanceof HelmError || error instanceof MissingProgramError)) throw error;
      const source = {
        subject: `release ${release.name}`,
        reason: error.message,
        namespaces: [release.namespace],
        origin,
      };
      return { objects: [], unrendered: [source], releases: [{ ...located, origin: { ...origin, followed: true } }] };
    }
    const objects = (rendering?.objects ?? []).map((object) => inNamespace(object, release.namespace));
    // Where the input shows a release's objects, one that it lacks is missing, and must not be made up.
    const shown = origin.live || (isManifestFile(origin) && objects.some((object) => rendered.has(titleOf(object))));
    const chart = rendering && { release: release.name, from: rendering.from };
    const line = origin.line && (() => origin.line?.());
    return {
      objects: objects
        .filter((object) => !shown && !live.has(titleOf(object)))
        .map((object) => ({ object, origin: { ...origin, line, chart } })),
      releases: [
        { release, origin, expanded: shown || rendering !== undefined, unknownValues: rendering?.unknownValues },
      ],
    };
  };

  const waiting = new Set(found.filter(({ release }) => awaitsSelector(release.values)));
  const first = await Promise.all(found.filter((located) => !waiting.has(located)).map(expandOne));
  const resolve = selectorResolver([...reading.objects, ...first.flatMap(({ objects }) => objects)]);
  const second = await Promise.all(
    [...waiting].map(({ release, ...rest }) =>
      expandOne({ ...rest, release: { ...release, values: resolve(release.values) } }),
    ),
  );
  const own = reading.objects.map((located) => {
    const { kind } = located.object;
    // A policy in a manifest file is left as it was written. The gate looks its placeholder up when it reads the selector.
    const mayWait = kind === 'Application' || (kind === 'NetworkPolicy' && !isManifestFile(located.origin));
    const object = mayWait ? resolve(located.object) : located.object;
    return object !== located.object && isKubeObject(object) ? { ...located, object } : located;
  });
  const parts = [...first, ...second];
  // Like a contract's, these are stand-ins that no manifest defines.
  const implied = (reading.implied ?? []).map(({ object, origin }): Located => ({
    object,
    origin: { ...origin, chart: { release: `stack ${origin.stack}`, from: 'contract' } },
  }));
  return {
    ...reading,
    implied: [],
    objects: [...own, ...implied, ...parts.flatMap(({ objects }) => objects)],
    releases: parts.flatMap(({ releases = [] }) => releases),
    unrendered: [reading, ...parts].flatMap(({ unrendered = [] }) => unrendered),
    contracts: options.contracts,
  };
}
