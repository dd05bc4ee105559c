import { isIP } from 'node:net';
import { textAt } from '../../model/json';
import { API_SERVICE_ADDRESS, LOAD_BALANCER_ADDRESS } from '../addresses';
import type { Cluster } from '../cluster';
import { SERVICE } from '../kinds';
import type { Location } from './protocol';

/** Where a locally run pod's connections lead: to the API server, to a stand-in, or nowhere. */
export class PodNetwork {
  constructor(
    private readonly cluster: Cluster,
    private readonly apiPort: number,
    private readonly portFor: (host: string, port: number) => Promise<number | undefined>,
  ) {}

  async locate(from: string, host: string, port?: number): Promise<Location> {
    const name = host.toLowerCase().replace(/\.$/, '');
    const searched = [`.${from}.svc.cluster.local`, '.svc.cluster.local', '.cluster.local', ''].map((s) => name + s);
    const services = (await this.cluster.list(SERVICE)).map((service) => ({
      fullName: `${service.metadata.name}.${service.metadata.namespace}.svc.cluster.local`,
      address: textAt(service, 'spec', 'clusterIP'),
    }));
    const service = services.find(({ fullName, address }) => searched.includes(fullName) || address === name);
    if (port === undefined) return { address: service?.address };
    if (service?.address === API_SERVICE_ADDRESS && port === 443) {
      return { address: API_SERVICE_ADDRESS, port: this.apiPort };
    }
    const standIn = await this.portFor(service?.fullName ?? name, port);
    const known = isIP(name) ? name : standIn === undefined ? undefined : LOAD_BALANCER_ADDRESS;
    return { address: service?.address ?? known, port: standIn };
  }
}
