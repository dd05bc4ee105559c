/** Whether a block of addresses holds a location, whose own address may not be known yet. */
import { qualified } from '../../model/objects';
import { parsePlaceholder } from '../../model/symbols';
import { type Cluster, parseName } from '.';
import { addressSet, type AddressSet, addressSetOf, EVERY_ADDRESS, formatAddress } from './address-sets';
import { mapped, memoize } from './collections';
import { intersect, spansOf, subtract } from './intervals';
import { type Location, locationsAt, possibleAddresses } from './locations';
import { podsByIp } from './pods';
import { selects } from './selectors';
import { backendsOf, serviceNamed, servicesByIp } from './services';
import { all, not, type Truth } from './truth';

/** Each text is a CIDR or a placeholder. */
export interface IpBlock {
  readonly cidr: string;
  readonly except: readonly string[];
}

function symbolHolds(cluster: Cluster, cidr: string, location: Location): Truth {
  const symbol = parsePlaceholder(cidr);
  if (symbol?.kind !== 'clusterip' && symbol?.kind !== 'podip') return 'unknown';
  const name = parseName(symbol.subject);
  if (symbol.kind === 'clusterip') {
    const { service, ip } = location;
    return service !== undefined && qualified(service) === qualified(name) && ip === service.ips[0];
  }
  if (location.service) return false;
  const service = serviceNamed(cluster, name);
  if (!service) return location.pod?.namespace === name.namespace && 'unknown';
  if (service.selector.length === 0) {
    return backendsOf(cluster, service).some(({ ip, apiServer }) =>
      ip ? ip === location.ip : apiServer && location.apiServer,
    );
  }
  return location.pod?.namespace === name.namespace && selects(service.selector, location.pod.labels);
}

/** Whether these are single addresses that Services or pods of the input already hold. */
function areTaken(cluster: Cluster, set: AddressSet): boolean {
  return spansOf(set).every(([start, end]) => {
    const ip = end - start === 1n && formatAddress(start);
    return ip && (servicesByIp(cluster).has(ip) || podsByIp(cluster).has(ip));
  });
}

function holdsAmong(cluster: Cluster, set: AddressSet, possible: AddressSet): Truth {
  const inside = intersect(possible, set);
  if (inside.length === 0) return false;
  const outside = subtract(possible, set);
  if (outside.length === 0) return true;
  // An address that something else holds is not this location's.
  return areTaken(cluster, inside) ? false : areTaken(cluster, outside) || 'unknown';
}

export function setHolds(cluster: Cluster, set: AddressSet, location: Location): Truth {
  return holdsAmong(cluster, set, possibleAddresses(cluster, location));
}

export interface BlockTest {
  readonly holds: (location: Location) => Truth;
  /** The sets of addresses that the block tells apart from the rest. */
  readonly addresses: readonly AddressSet[];
  /** The API server, where a placeholder stands for it. */
  readonly named?: readonly Location[];
}

export function blockTest(cluster: Cluster, { cidr, except }: IpBlock): BlockTest {
  const literal = addressSet(cidr);
  const set = subtract(literal ?? EVERY_ADDRESS, addressSetOf(except));
  const symbolic = except.filter((text) => !addressSet(text));
  const lookedUp = [...(literal ? [] : [cidr]), ...symbolic].flatMap((text) => locationsAt(cluster, text));
  // All pods that have no address yet share one set of possible ones.
  const holdsSet = memoize((possible: AddressSet) => holdsAmong(cluster, set, possible));
  return {
    addresses: [literal ? set : addressSetOf(except), addressSetOf(lookedUp.flatMap(({ ip }) => ip ?? []))],
    named: lookedUp.filter(({ apiServer }) => apiServer),
    holds: (location) =>
      all([
        literal !== undefined || symbolHolds(cluster, cidr, location),
        holdsSet(possibleAddresses(cluster, location)),
        ...mapped(symbolic, (text) => not(symbolHolds(cluster, text, location))),
      ]),
  };
}
