/** kubectl and Terraform's providers follow `$HTTPS_PROXY` and `$NO_PROXY`, and Node does not. */
import { BlockList, isIP } from 'node:net';

const LOOPBACK = ['localhost', '127.0.0.0/8', '::1'];

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function isWithin(address: string, range: string): boolean {
  const [, base = '', bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const width = isIP(base) === 6 ? 128 : 32;
  if (!isIP(base) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(base, Number(bits ?? width), familyOf(base));
  return list.check(address, familyOf(address));
}

/** As in Go: a domain covers its subdomains, and with a leading `.` or `*.` only those. */
function covers(entry: string, { hostname, port }: URL): boolean {
  const bare = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');
  const [, name = entry, only] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (only !== undefined && only !== (port || '443')) return false;
  if (isIP(bare(hostname))) return isWithin(bare(hostname), bare(name));
  return hostname === name || hostname.endsWith(`.${name.replace(/^\*?\./, '')}`);
}

/** Undefined where the server is dialled directly. */
export function proxyFor(server: URL, env = process.env): string | undefined {
  const proxy = env.HTTPS_PROXY || env.https_proxy;
  const direct = [...LOOPBACK, ...((env.NO_PROXY || env.no_proxy)?.toLowerCase().match(/[^,\s]+/g) ?? [])];
  if (!proxy || server.protocol !== 'https:') return undefined;
  if (direct.some((entry) => entry === '*' || covers(entry, server))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
