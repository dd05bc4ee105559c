import { type JsonObject, objectsAt, textAt, textsAt } from '../../../model/json';
import { type ObjectName, qualified } from '../../../model/objects';
import type { Cluster, Stored } from '../../cluster';
import { distinctBy, indexBy, memoize, listed } from '../../cluster/collections';
import { CLUSTER_ROLE_BINDING, ROLE_BINDING } from '../../../model/kinds';
import { accountOf, accountsOf, grantedBy, ownBindings, roleTitle } from '../../cluster/rbac';
import { configuredWorkloads, variablesOf, type Workload } from '../../cluster/workloads';
import { argumentsOf, expand } from '../arguments';
import type { RuleFinding, BuiltInRule } from '../rule';

interface Candidate {
  readonly account: ObjectName;
  /** Equal for all that compete with each other. */
  readonly contest: string;
  readonly lease: string;
  /** The workload or binding that makes it a candidate. */
  readonly evidence: Stored;
}

/** Flags and variables, in lower case with dashes, as controller-runtime, client-go and their users spell them. */
const LEASE_NAME = /^(leader-elect(ion)?-(id|name|lease-name|lock-name|resource-name)|election-id|lease(-lock)?-name)$/;
const LEASE_NAMESPACE = /^(leader-elect(ion)?(-lease|-lock|-resource)?|lease(-lock)?)-namespace$/;
const ELECTS = /^(enable-)?leader-elect(ion)?(-enabled)?$/;

function settingsOf(workload: Workload): [string, string][] {
  const variables = variablesOf(workload).map(({ name }) => ({ name, value: expand(workload, `$(${name})`) }));
  return [...argumentsOf(workload), ...variables].map(({ name, value }) => [
    name.toLowerCase().replace(/[_.]/g, '-'),
    value,
  ]);
}

function byArguments(workload: Workload): Candidate[] {
  const settings = settingsOf(workload);
  if (settings.length === 0) return [];
  const setting = (pattern: RegExp): string | undefined => settings.find(([name]) => pattern.test(name))?.[1];
  const [name, namespace] = [setting(LEASE_NAME), setting(LEASE_NAMESPACE)];
  if (!(name ?? namespace) || setting(ELECTS) === 'false' || `${name}${namespace}`.includes('$(')) return [];
  const home = namespace || workload.namespace;
  // Without a flag for it, the lease's name is built into the program, so all that run one image share it.
  const program = textAt(workload.spec, 'containers', 0, 'image')?.replace(/(:[\w.-]+)?(@[^@]*)?$/, '');
  const lease = name ? `lease ${home}/${name}` : `the lease of ${program} in ${home}`;
  return [{ account: accountOf(workload), contest: lease, lease, evidence: workload }];
}

const has = (rule: JsonObject, key: string, value: string): boolean =>
  textsAt(rule, key).some((each) => each === value || each === '*');

/** All subjects of a binding for one named lease compete. If it is for any lease, only accounts of the same name do. */
function byBinding(cluster: Cluster, binding: Stored): Candidate[] {
  const rules = (grantedBy(cluster, binding) ?? []).filter(
    (rule) => textsAt(rule, 'resources').includes('leases') && has(rule, 'verbs', 'update'),
  );
  if (rules.length === 0 || !binding.namespace) return [];
  const names = new Set(rules.flatMap((rule) => textsAt(rule, 'resourceNames')));
  const only = names.size === 1 ? [...names][0] : undefined;
  const lease = only ? `lease ${binding.namespace}/${only}` : `a lease in ${binding.namespace}`;
  return accountsOf(binding).map((account) => ({
    account,
    lease,
    contest: only ? lease : `${lease} ${account.name}`,
    evidence: binding,
  }));
}

/** Bindings by account or group. `everyDefinition` includes those that a later apply overwrites. */
function bindingsBySubject(cluster: Cluster, everyDefinition: boolean): Map<string, Stored[]> {
  const stored = cluster.all(ROLE_BINDING, CLUSTER_ROLE_BINDING);
  const bindings = everyDefinition ? stored.flatMap((each) => cluster.definitionsOf(each.kind, each)) : stored;
  return indexBy(bindings, (binding) => [
    ...accountsOf(binding).map(({ namespace, name }) => `system:serviceaccount:${namespace}:${name}`),
    ...objectsAt(binding.object, 'subjects').flatMap((subject) =>
      subject.kind === 'ServiceAccount' ? [] : (textAt(subject, 'name') ?? []),
    ),
  ]);
}

const kept = memoize((cluster: Cluster) => bindingsBySubject(cluster, false));
const intended = memoize((cluster: Cluster) => bindingsBySubject(cluster, true));

function bindingsOf(index: ReadonlyMap<string, Stored[]>, { namespace, name }: ObjectName): Stored[] {
  const subjects = [
    `system:serviceaccount:${namespace}:${name}`,
    `system:serviceaccounts:${namespace}`,
    'system:serviceaccounts',
    'system:authenticated',
  ];
  return subjects.flatMap((subject) => index.get(subject) ?? []);
}

/** The rights in `needed` that none of `held` gives, as `list pods`. */
function lacking(cluster: Cluster, needed: Stored, held: readonly Stored[]): string[] {
  const covering = held.filter(({ namespace }) => namespace === '' || namespace === needed.namespace);
  if (covering.some((each) => [roleTitle(needed), 'ClusterRole cluster-admin'].includes(roleTitle(each)))) return [];
  const rules = covering.flatMap((each) => grantedBy(cluster, each) ?? []);
  const wanted = grantedBy(cluster, needed);
  if (!wanted) return [`what ${roleTitle(needed)} allows`];
  return wanted.flatMap((want) => {
    const names = textsAt(want, 'resourceNames');
    const fitting = rules.filter((rule) => {
      const its = textsAt(rule, 'resourceNames');
      return its.length === 0 || (names.length > 0 && names.every((name) => its.includes(name)));
    });
    return textsAt(want, 'apiGroups').flatMap((group) =>
      textsAt(want, 'resources').flatMap((resource) =>
        textsAt(want, 'verbs')
          .filter(
            (verb) =>
              !fitting.some(
                (rule) => has(rule, 'apiGroups', group) && has(rule, 'resources', resource) && has(rule, 'verbs', verb),
              ),
          )
          .map((verb) => `${verb} ${resource}`),
      ),
    );
  });
}

function judge(cluster: Cluster, candidates: readonly Candidate[]): RuleFinding[] {
  // Rights in a candidate's own namespace are not the leader's, so its rivals do not need them.
  const needed = distinctBy(
    candidates.flatMap(({ account }) =>
      bindingsOf(intended(cluster), account).filter(({ namespace }) => namespace !== account.namespace),
    ),
    (binding) => `${binding.namespace} ${roleTitle(binding)}`,
  );
  return candidates.flatMap(({ account, lease, evidence }) => {
    const held = bindingsOf(kept(cluster), account);
    const gaps = needed
      .map((binding) => ({ binding, rights: lacking(cluster, binding, held) }))
      .filter(({ rights }) => rights.length > 0);
    if (gaps.length === 0) return [];
    const subject = `ServiceAccount ${qualified(account)}`;
    const message =
      `${subject} competes for ${lease}, but as leader could not ${listed(gaps.flatMap(({ rights }) => rights))}; ` +
      `add it to ${listed(gaps.map(({ binding }) => binding.title))}, or give it a lease and watch scope of its own`;
    return { subject, message, origin: evidence.origin };
  });
}

export const leaseRights: BuiltInRule = {
  id: 'lease-rights',
  why: "Any candidate can win a leader lease, and one without the leader's rights keeps it while nothing gets done.",
  reports: `Several ServiceAccounts compete for one leader lease, and one lacks rights that a rival has outside its
    own namespace, or that an overwritten binding gave it. Rivals are known by flags or variables such as
    \`--leader-election-id\` and \`--leader-election-namespace\`, or by a RoleBinding that lets them update one lease.`,
  ignores: "A lease that only the program's code or configuration file names.",
  fix: 'Bind all the accounts in one binding, or give each its own lease and watch scope.',
  check: (cluster) => {
    const stated = configuredWorkloads(cluster).flatMap(byArguments);
    const named = new Set(stated.map(({ account }) => qualified(account)));
    const implied = ownBindings(cluster).flatMap((binding) => byBinding(cluster, binding));
    const candidates = [...stated, ...implied.filter(({ account }) => !named.has(qualified(account)))];
    return [...indexBy(candidates, ({ contest }) => contest).values()]
      .map((rivals) => distinctBy(rivals, ({ account }) => qualified(account)))
      .flatMap((rivals) => (rivals.length > 1 ? judge(cluster, rivals) : []));
  },
};
