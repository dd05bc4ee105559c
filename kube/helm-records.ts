/** The Secrets in which Helm records a release's revisions. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { type JsonObject, objectAt, textAt } from '../model/json';
import type { KubeObject } from '../model/objects';
import type { KubeClient } from './client';

export function helmRecords(kube: KubeClient, selector: string, namespace?: string): Promise<KubeObject[]> {
  return kube.list({ apiVersion: 'v1', kind: 'Secret', namespace }, { labelSelector: `owner=helm,${selector}` });
}

/** Helm stores gzipped JSON in base64, which the Secret encodes once more. */
export function unpack(record: KubeObject): JsonObject {
  const packed = Buffer.from(atob(textAt(record, 'data', 'release') ?? ''), 'base64');
  return objectAt(JSON.parse(gunzipSync(packed).toString()));
}

/** The value of a record's `data.release`. */
export const pack = (release: JsonObject): string => btoa(gzipSync(JSON.stringify(release)).toString('base64'));
