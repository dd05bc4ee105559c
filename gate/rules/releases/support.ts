/** The rules that read the table of what suppliers support. */
import coerce from 'semver/functions/coerce';
import gte from 'semver/functions/gte';
import parse from 'semver/functions/parse';
import satisfies from 'semver/functions/satisfies';
import { textAt } from '../../../model/json';
import { qualified } from '../../../model/objects';
import { chartId, type Release } from '../../../model/release';
import type { Cluster } from '../../cluster';
import { best, distinctBy } from '../../cluster/collections';
import type { LocatedRelease } from '../../input';
import { type BuiltInRule, releaseFinding, type RuleFinding, warning } from '../rule';
import { usedImages } from './images';
import {
  EKS,
  FAMILIES,
  KUBERNETES,
  type Product,
  PRODUCTS,
  REQUIREMENTS,
  RETIREMENTS,
  REVIEWED,
} from './support-table';

const isAtLeast = (version: string, other: string): boolean =>
  gte(coerce(version) ?? '0.0.0', coerce(other) ?? '0.0.0');

/** Says when a version's support ended and how to upgrade. It is undefined while the version is supported. */
function endOf({ name, ends, upgrade }: Product, version: string): string | undefined {
  const [oldest = '', oldestEnd] = ends[0] ?? [];
  const depth = oldest.split('.').length;
  const numbers = /^v?(\d{1,4}(?:\.\d{1,4})*)(?![\da-z])/.exec(version)?.[1]?.split('.') ?? [];
  if (numbers.length < depth) return undefined;
  const line = numbers.slice(0, depth).join('.');
  if (!isAtLeast(line, oldest)) return `a version of ${name} whose support ended before ${oldestEnd}; ${upgrade}`;
  const [, lastDay] = ends.find(([each]) => each === line) ?? [];
  const today = new Date().toISOString().slice(0, 10);
  return lastDay && lastDay < today ? `${name} ${line}, whose support ended on ${lastDay}; ${upgrade}` : undefined;
}

function clusterFindings(cluster: Cluster): RuleFinding[] {
  const { kind, version } = cluster.facts;
  if (version) {
    const end = endOf(kind === 'eks' ? EKS : KUBERNETES, version);
    return end ? [{ subject: 'cluster', message: `the cluster runs ${end}`, severity: 'warning', origin: {} }] : [];
  }
  const outdated = cluster.all('Node').flatMap((node) => {
    const kubelet = textAt(node.object, 'status', 'nodeInfo', 'kubeletVersion') ?? '';
    const end = endOf(kubelet.includes('-eks-') ? EKS : KUBERNETES, kubelet);
    return end ? { node, end } : [];
  });
  return distinctBy(outdated, ({ end }) => end).map(({ node, end }) => warning(node, `runs ${end}`));
}

function productFindings(cluster: Cluster, product: Product): RuleFinding[] {
  const releases = (cluster.input.releases ?? []).filter(
    ({ release: { chart } }) => chart.name === product.chart && parse(chart.version),
  );
  const pinned = new Set<string | undefined>(releases.map(({ release }) => release.name));
  const ofCharts = releases.flatMap((located) => {
    const { version } = located.release.chart;
    const end = endOf(product, product.chartLines?.findLast(([first]) => isAtLeast(version, first))?.[1] ?? version);
    return end ? releaseFinding(located, `installs ${end}`, 'warning') : [];
  });
  const ofImages = usedImages(cluster).flatMap(({ repository, tag, uses }) => {
    const end = product.image?.test(repository) && endOf(product, tag);
    return end ? uses.filter(({ release }) => !pinned.has(release)).map(({ warn }) => warn(`runs ${end}`)) : [];
  });
  return [...ofCharts, ...ofImages];
}

export const endOfSupport: BuiltInRule = {
  id: 'end-of-support',
  why: 'A version past its end of support gets no security fixes, and each missed version makes the upgrade longer.',
  reports: `A warning: the cluster, a pinned chart or an image is of a version whose support has ended, by today's date.
    The table covers ${[KUBERNETES, EKS, ...PRODUCTS].map(({ name }) => name).join(', ')}, and was last reviewed on ${REVIEWED}.`,
  ignores: 'A version range, a tag that is no version, and a version whose end was not announced by that day.',
  fix: 'Upgrade in the steps that the finding gives. If a vendor supports the version for longer, waive the finding.',
  check: (cluster) => [...clusterFindings(cluster), ...PRODUCTS.flatMap((each) => productFindings(cluster, each))],
};

function retirementOf(source: string, tag = ''): string | undefined {
  const found = RETIREMENTS.find((each) => each.source.test(source) && (each.tags?.test(tag) ?? true));
  return found && `${source}, which ${found.fate}; ${found.instead}`;
}

export const retiredSource: BuiltInRule = {
  id: 'retired-source',
  why: 'A retired chart repository or image keeps working from caches, and then fails on a new cluster or node.',
  reports: `A warning: a chart or image comes from a place that its supplier has closed or no longer updates, such as
    Istio's repositories on Google Cloud, MinIO's images, Bitnami's versioned tags or ingress-nginx. Images are read from
    pod templates and, where a chart was not rendered, from its values. The table was last reviewed on ${REVIEWED}.`,
  ignores: 'A copy in your own mirror.',
  fix: 'Use the replacement that the finding names.',
  check: (cluster) => [
    ...(cluster.input.releases ?? []).flatMap((located) => {
      const retired = retirementOf(chartId(located.release.chart));
      return retired ? releaseFinding(located, `uses the chart ${retired}`, 'warning') : [];
    }),
    ...usedImages(cluster).flatMap(({ repository, tag, uses }) => {
      const retired = retirementOf(repository, tag);
      return retired ? uses.map(({ warn }) => warn(`uses the image ${retired}`)) : [];
    }),
  ],
};

/** How many minor versions two releases are apart. It is undefined unless both pin one exact version. */
function minorsBetween(a: Release, b: Release): number | undefined {
  const [one, other] = [parse(a.chart.version), parse(b.chart.version)];
  if (!one || !other) return undefined;
  return one.major === other.major ? Math.abs(one.minor - other.minor) : Infinity;
}

function familyFindings(releases: readonly LocatedRelease[]): RuleFinding[] {
  return FAMILIES.flatMap(({ leader, followers, word, tolerated, limit = Infinity }) => {
    const leaders = releases.map(({ release }) => release).filter(({ chart }) => chart.name === leader);
    return releases.flatMap((located) => {
      const { release } = located;
      const { name, version, repository } = release.chart;
      if (!followers.includes(name) || !`${repository} ${qualified(release)}`.includes(word)) return [];
      const [nearest] = best(leaders, (each) => -(minorsBetween(each, release) ?? 0));
      const distance = (nearest && minorsBetween(nearest, release)) ?? 0;
      if (!nearest || distance <= tolerated) return [];
      const message = `pins ${name} ${version}, but release ${qualified(nearest)} pins ${leader} ${nearest.chart.version}; these charts must move together, so pin one version`;
      return releaseFinding(located, message, distance > limit ? 'error' : 'warning');
    });
  });
}

function requirementFindings(releases: readonly LocatedRelease[]): RuleFinding[] {
  const pinning = (name: string): LocatedRelease[] =>
    releases.filter(({ release: { chart } }) => chart.name === name && parse(chart.version));
  return REQUIREMENTS.flatMap(({ chart, versions, partner, needs, reason }) => {
    const partners = pinning(partner).map(({ release }) => release);
    const [other] = partners;
    if (!other || partners.some((each) => satisfies(each.chart.version, needs))) return [];
    return pinning(chart).flatMap((located) => {
      const { version } = located.release.chart;
      const message = `pins ${chart} ${version}, but release ${qualified(other)} pins ${partner} ${other.chart.version}; ${reason}, so first raise that to ${needs}`;
      return satisfies(version, versions) ? releaseFinding(located, message) : [];
    });
  });
}

export const versionSkew: BuiltInRule = {
  id: 'version-skew',
  why: 'Charts that are released together rely on each other, as a controller relies on the CRDs of its own version.',
  reports: `Istio's \`base\`, \`gateway\`, \`cni\` or \`ztunnel\` chart is more than two minor versions from every
    \`istiod\`. Two minor versions, which only a canary upgrade allows, get a warning. For \`karpenter-crd\` and
    \`karpenter\`, one minor version is a warning and more is an error. A \`ziti-router\` of OpenZiti 2 beside an older
    \`ziti-controller\` is an error.`,
  ignores: 'Istio charts that are one minor version apart, as during an upgrade, and version ranges.',
  fix: 'Pin the charts to one version, and upgrade them together.',
  check: ({ input: { releases = [] } }) => [...familyFindings(releases), ...requirementFindings(releases)],
};
