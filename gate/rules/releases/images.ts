/** The images that the input names, in pod templates and in the values of charts that were not rendered. */
import { qualifiedImage } from '../../../model/image';
import { isList, isObject, type Json, textAt } from '../../../model/json';
import type { Cluster } from '../../cluster';
import { concatMap, indexBy, memoize } from '../../cluster/collections';
import { textOf } from '../../cluster/selectors';
import { containersIn, containersOf, type Workload, workloads } from '../../cluster/workloads';
import type { LocatedRelease, Origin } from '../../input';
import { releaseFinding, type RuleFinding, warning } from '../rule';

interface Image {
  /** With the host, as a container runtime completes it: `docker.io/library/redis`. */
  readonly repository: string;
  /** Empty where there is none. */
  readonly tag: string;
}

export interface ImageUse {
  /** As it was written. */
  readonly reference: string;
  readonly origin: Origin;
  /** It stands in the values of a chart that was not rendered. */
  readonly inValues?: boolean;
  /** The release that it belongs to, if any. */
  readonly release?: string;
  /** Makes a warning about the workload or release that uses the image. */
  readonly warn: (message: string) => RuleFinding;
}

function parseImage(reference: string): Image {
  const [named = ''] = reference.split('@');
  const [name = '', tag = ''] = named.split(/:(?=[^/]{0,128}$)/);
  return { repository: qualifiedImage(name), tag };
}

/** Charts take an image as one text or as `registry`, `repository` and `tag`, under a key that ends in "image". */
function imagesIn(value: Json | undefined, globalRegistry: string | undefined, key = ''): string[] {
  const isImage = /image$/i.test(key);
  if (typeof value === 'string') return isImage ? [value] : [];
  if (isList(value)) return value.flatMap((item) => imagesIn(item, globalRegistry));
  if (!isObject(value) || value.enabled === false) return [];
  const repository = isImage && textAt(value, 'repository');
  const name = repository && [globalRegistry || textAt(value, 'registry'), repository].filter(Boolean).join('/');
  if (name) return [[name, textOf(value.tag)].filter(Boolean).join(':')];
  return Object.entries(value).flatMap(([name, item]) => imagesIn(item, globalRegistry, name));
}

/** The releases whose charts Helm has not rendered, so that the images which they default to are not known. */
export const unseenReleases = memoize((cluster: Cluster): LocatedRelease[] => {
  const { releases = [] } = cluster.input;
  if (releases.length === 0) return [];
  const rendered = new Set(cluster.objects.map(({ origin: { chart } }) => chart?.from === 'helm' && chart.release));
  return releases.filter(({ release }) => !rendered.has(release.name));
});

function usesIn(workload: Workload): ImageUse[] {
  const { origin } = workload;
  return containersIn(workload).map((container, index) => ({
    reference: textAt(container, 'image') ?? '',
    origin,
    release: origin.chart?.release,
    warn: (message) => warning(workload, message, containersOf(workload)[index]?.field.concat('image')),
  }));
}

export const imageUses = memoize((cluster: Cluster): ImageUse[] => {
  const real = workloads(cluster).filter(({ origin }) => origin.chart?.from !== 'contract');
  const inValues = unseenReleases(cluster).flatMap((located) =>
    imagesIn(located.release.values, textAt(located.release.values, 'global', 'imageRegistry')).map((image) => ({
      reference: image,
      origin: located.origin,
      inValues: true,
      release: located.release.name,
      warn: (message: string) => releaseFinding(located, message, 'warning'),
    })),
  );
  return concatMap(real, usesIn).concat(inValues);
});

/** Each distinct image, with all its uses. */
export const usedImages = memoize((cluster: Cluster): (Image & { readonly uses: readonly ImageUse[] })[] =>
  [...indexBy(imageUses(cluster), ({ reference }) => reference)].map(([reference, uses]) => ({
    ...parseImage(reference),
    uses,
  })),
);
