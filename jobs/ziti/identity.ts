/** Enrolls an identity, puts its certificate and key in a Secret, and renews them where the plan asks for that. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { restart } from '../../kube/restart';
import { at, canonical, objectAt, textAt } from '../../model/json';
import { qualified } from '../../model/objects';
import type { SecretData } from '../secrets';
import { fingerprintOf, pathOf } from './client';
import { enrollmentOf, mint, pendingToken, reportLost, store, type Task } from './credentials';
import { type EnrolledIdentity, filesOf, identityIn } from './identity-files';
import { type KeyRequest, newRequest } from './request';

/** As with cert-manager, a certificate is renewed when this share of its lifetime is left. */
const RENEWAL_SHARE = 1 / 3;
/** Stands in the Secret from when it gets a new certificate until its readers have been restarted. */
const RESTART_DUE = 'pending-restart';

function claimsOf(jwt: string): unknown {
  return JSON.parse(Buffer.from(jwt.split('.')[1] ?? '', 'base64url').toString());
}

const requestFor = ({ entity }: Task): KeyRequest => newRequest(textAt(entity, 'id') ?? '');

/** Whether this is the certificate with which the controller lets the identity log in. */
function isInForce({ entity }: Task, certificate = ''): boolean {
  try {
    return fingerprintOf(certificate) === textAt(entity, 'authenticators', 'cert', 'fingerprint');
  } catch {
    return false;
  }
}

function isDue(certificate: string): boolean {
  const { validFrom, validTo } = new X509Certificate(certificate);
  const [from, to] = [Date.parse(validFrom), Date.parse(validTo)];
  return to - Date.now() < (to - from) * RENEWAL_SHARE;
}

async function restartReaders(task: Task, files: SecretData): Promise<void> {
  const { secret, renewal, run } = task;
  for (const reader of renewal?.restart ?? []) {
    const workload = await run.kube.get({ apiVersion: 'apps/v1', namespace: secret.namespace, ...reader });
    const title = `${reader.kind} ${qualified({ namespace: secret.namespace, name: reader.name })}`;
    if (workload && canonical(objectAt(workload, 'spec', 'template', 'spec')).includes(`"${secret.name}"`)) {
      await run.change(`restart ${title}`, () => restart(run.kube, workload));
    } else {
      // A deploy creates the workload, or points it at the Secret, only after this Job.
      run.report('note', `there is no ${title} that reads Secret ${qualified(secret)}, so none was restarted`);
    }
  }
  await run.change(`clear ${RESTART_DUE} in Secret ${qualified(secret)}`, () => run.secrets.write(secret, files));
}

async function publish(task: Task, identity: EnrolledIdentity): Promise<void> {
  const files = filesOf(task.form, identity, task.ziti.ca);
  await store(task, task.title, task.renewal ? { ...files, [RESTART_DUE]: 'true' } : files);
  if (task.renewal) await restartReaders(task, files);
}

async function enroll(task: Task): Promise<void> {
  const { title, ziti, run } = task;
  const claims = claimsOf(pendingToken(task));
  const issuer = textAt(claims, 'iss');
  const { key, request } = requestFor(task);
  await store(task, `a new key for ${title}`, { 'pending-key': key, 'pending-issuer': issuer });
  const cert = await run.change(`enroll ${title}`, () => ziti.enroll(textAt(claims, 'jti') ?? '', request));
  return publish(task, { issuer, key, cert: cert ?? '' });
}

/** The old certificate stays in force, and in the Secret, until the new one is stored beside it. */
async function renew(task: Task, held: SecretData, old: EnrolledIdentity): Promise<void> {
  const { entity, title, ziti, run } = task;
  const { key, request } = requestFor(task);
  const extension = await run.change(`request a new certificate for ${title}`, () =>
    ziti.extend(at(entity, 'authenticators', 'cert'), old, request),
  );
  if (!extension) return;
  const { cert, accept } = extension;
  const pending = { 'pending-key': key, 'pending-cert': cert, 'pending-issuer': old.issuer };
  await store(task, `a new key for ${title}`, { ...held, ...pending });
  await run.change(`put the new certificate of ${title} in force`, accept);
  return publish(task, { issuer: old.issuer, key, cert });
}

/** What a run that was killed had put in force, but not yet published. */
async function recover(task: Task, held: SecretData): Promise<EnrolledIdentity | undefined> {
  const { 'pending-key': key, 'pending-cert': chain, 'pending-issuer': issuer } = held;
  // After a renewal, the controller keeps the certificate without its chain.
  const cert = key && (isInForce(task, chain) ? chain : await task.ziti.certificateOf(task.entity));
  return key && cert && new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))
    ? { issuer, key, cert }
    : undefined;
}

export async function deliverIdentity(task: Task, held: SecretData): Promise<void> {
  const { entity, form, renewal, ziti, run } = task;
  if (!enrollmentOf(task).enrolled) return enroll(task);

  const current = identityIn(form, held);
  if (isInForce(task, current.cert)) {
    if (!renewal) return;
    if (isDue(current.cert) || held['pending-key']) return renew(task, held, current);
    return held[RESTART_DUE] ? restartReaders(task, filesOf(form, current, ziti.ca)) : undefined;
  }
  const recovered = await recover(task, held);
  if (recovered) return publish(task, recovered);
  if (!renewal) return reportLost(task, 'certificate');

  // Only its key can renew a certificate, and the Secret does not have that.
  await mint(task);
  if (run.request.dryRun) return;
  return enroll({ ...task, entity: objectAt(await ziti.call('GET', pathOf('identities', entity)), 'data') });
}
