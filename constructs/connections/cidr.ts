import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { InputError } from '../../model/errors';
import { OUTSIDE } from '../../model/flow';

/** Private networks, shared address space, and link-local addresses, which include the cloud metadata service. */
export const PRIVATE_RANGES = ['10.0.0.0/8', '100.64.0.0/10', '169.254.0.0/16', '172.16.0.0/12', '192.168.0.0/16'];
export const PRIVATE_IPV6_RANGES = ['fc00::/7', 'fe80::/10'];

const bytesOf = (cidr: string): number[] => ipaddr.parseCIDR(cidr)[0].toByteArray();

/** A range in its one spelling. A single address is the range that holds it alone. */
export function normalCidr(text: string, where: string): string {
  const [address = '', bits = isIP(address) === 4 ? '32' : '128', ...rest] = String(text).split('/');
  const cidr = `${address}/${bits}`;
  if (!isIP(address) || rest.length > 0 || !ipaddr.isValidCIDR(cidr)) {
    throw new InputError(`${where}: found ${JSON.stringify(text)}; expected a range such as 203.0.113.0/24`);
  }
  const network = (isIP(address) === 4 ? ipaddr.IPv4 : ipaddr.IPv6).networkAddressFromCIDR(cidr);
  if (String(network.toByteArray()) !== String(bytesOf(cidr))) {
    throw new InputError(`${where}: ${text} is not the start of a range; use ${network}/${bits}, or ${address} alone`);
  }
  return `${network}/${Number(bits)}`;
}

export function contains(outer: string, inner: string): boolean {
  const [[network, bits], [address, innerBits]] = [ipaddr.parseCIDR(outer), ipaddr.parseCIDR(inner)];
  return network.kind() === address.kind() && innerBits >= bits && address.match(network, bits);
}

/** It is reserved for documentation, and so is outside any cluster. */
const OUTSIDE_IPV6 = '2001:db8::1';

const toNumber = (cidr: string): bigint => bytesOf(cidr).reduce((sum, byte) => sum * 256n + BigInt(byte), 0n);
const sizeOf = (cidr: string): bigint => 2n ** BigInt(bytesOf(cidr).length * 8 - ipaddr.parseCIDR(cidr)[1]);

/** One address of a range that none of `except` holds, for a flow to dial. Undefined if nothing is left. */
export function sampleAddress(cidr: string, except: readonly string[]): string | undefined {
  const bytes = bytesOf(cidr);
  const toText = (value: bigint): string =>
    ipaddr
      .fromByteArray(bytes.map((_, index) => Number((value >> BigInt(8 * (bytes.length - 1 - index))) % 256n)))
      .toString();
  const starts = [toNumber(cidr) + 1n, toNumber(cidr), ...except.map((gap) => toNumber(gap) + sizeOf(gap))];
  return [bytes.length === 4 ? OUTSIDE : OUTSIDE_IPV6, ...starts.map(toText)].find((address) => {
    const alone = normalCidr(address, cidr);
    return contains(cidr, alone) && !except.some((gap) => contains(gap, alone));
  });
}
