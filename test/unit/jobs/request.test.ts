import { createPublicKey } from 'node:crypto';
import { Pkcs10CertificateRequest } from '@peculiar/x509';
import { newRequest } from '../../../jobs/ziti/request';

test('a certificate request names its identity, and is signed with the new P-256 key', async () => {
  const { key, request } = newRequest('a.B-3');
  const parsed = new Pkcs10CertificateRequest(request);
  expect(parsed.subject).toBe('CN=a.B-3');
  expect(parsed.publicKey.algorithm).toMatchObject({ name: 'ECDSA', namedCurve: 'P-256' });
  expect(Buffer.from(parsed.publicKey.rawData)).toEqual(createPublicKey(key).export({ type: 'spki', format: 'der' }));
  expect(await parsed.verify()).toBe(true);
});
