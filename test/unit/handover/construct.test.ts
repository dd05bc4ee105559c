import { Handover } from '../../../constructs/argocd/handover';
import { Manifests } from '../../../constructs/kubernetes/manifests';
import { plainStack, synthesizeWith } from '../../support/stacks';

const forgets = (...addresses) => addresses.map((from) => ({ from, lifecycle: { destroy: false } }));

test('each release that is let go gets its own removed block, and stays in sight of the gate', () => {
  const stack = plainStack();
  const object = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'web' } });
  for (const [name, owner] of Object.entries({ one: 'argocd', two: 'argocd', three: 'terraform' })) {
    const release = new Manifests(stack, name, { name, namespace: 'web', objects: [object(name)] });
    new Handover(stack, `${name}-handover`, { name: 'web', owner, release });
  }
  const config = stack.toTerraform();
  expect(Object.keys(config.resource.helm_release)).toEqual(['three']);
  expect(config.removed).toEqual(forgets('helm_release.one', 'helm_release.two'));
  expect(config.import).toMatchObject([{ to: 'helm_release.three', id: 'web/three' }]);
  expect(config['//'].underlay.implied).toEqual([object('one'), object('two')]);
});

test('gitops lets go of the routes of both stacks, of Argo CD when asked, and of nothing else', () => {
  const gitops = { repo: '/repo', path: 'routes', revision: 'a'.repeat(40), argoCd: true };
  const { system, deps, ziti, platform, apps } = synthesizeWith({ gitops });
  // A stack that waited for the record to name its release would wait for ever.
  for (const stack of [ziti, apps]) expect(JSON.stringify(stack)).not.toMatch('handover-routes');
  expect(system.removed).toEqual(forgets('helm_release.argo-cd'));
  for (const stack of [deps, platform]) {
    expect(stack.removed).toEqual(forgets('helm_release.routes'));
    expect(JSON.stringify(stack.resource)).not.toMatch('helm_release.routes');
  }
});
