import { objectAt, textAt } from '../../../model/json';
import { requestOverLimit as excessIn } from '../../../model/sizing';
import { containersIn, containersOf, type Workload, workloads } from '../../cluster/workloads';
import { type BuiltInRule, finding } from '../rule';

const isSized = (workload: Workload): boolean => containersIn(workload).some(({ resources }) => resources);

export const requestOverLimit: BuiltInRule = {
  id: 'request-over-limit',
  why: "Helm merges a larger request with the chart's own limit, and the API server then refuses the workload.",
  reports: 'A container requests more of a resource than its limit allows.',
  fix: 'Set the limit along with the request.',
  check: (cluster) =>
    workloads(cluster)
      .filter(isSized)
      .flatMap((workload) =>
        containersOf(workload).flatMap(({ container, field }) => {
          const excess = container.resources && excessIn(objectAt(container, 'resources'));
          const message = `has a container, ${textAt(container, 'name')}, that ${excess}; raise the limit`;
          return excess ? finding(workload, message, [...field, 'resources']) : [];
        }),
      ),
};
