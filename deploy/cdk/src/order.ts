import { Aspects, CfnResource, DefaultTokenResolver, Reference, Stack, StringConcat, Tokenization } from 'aws-cdk-lib';
import { Dependable, IConstruct } from 'constructs';

/**
 * Makes `first` depend on the rest of its stack, so that CloudFormation deletes it first.
 * Picking by type would miss things: any chart may be the CNI, any policy the controller's.
 * What already depends on `first` is left out, since that would close a cycle.
 */
export function deleteFirst(first: CfnResource): void {
  let excluded: Set<IConstruct> | undefined;
  Aspects.of(first.stack).add({
    visit(node) {
      // A resource with a condition may not exist to be depended on.
      if (!CfnResource.isCfnResource(node) || node.stack !== first.stack || node.cfnOptions.condition) return;
      excluded ??= dependents(first);
      if (!excluded.has(node)) first.node.addDependency(node);
    },
  });
}

/** `first` and the resources of its stack that depend on it, directly or not. */
function dependents(first: CfnResource): Set<IConstruct> {
  const found = new Set<IConstruct>([first]);
  const resources = resourcesIn(first.stack).filter((resource) => resource !== first);
  // Reading references settles lazy values early, so do it only if there is a chain to follow.
  if (!resources.some((resource) => declared(resource).includes(first))) return found;

  // A nested stack is created and deleted as one resource of its parent.
  const lift = (node: IConstruct): IConstruct => {
    const stack = Stack.of(node);
    return stack !== first.stack && stack.nestedStackResource ? lift(stack.nestedStackResource) : node;
  };
  const edges = resources.map((resource) => ({
    from: lift(resource),
    to: new Set([...declared(resource), ...referenced(resource)].map(lift)),
  }));
  for (const target of found) {
    for (const { from, to } of edges) if (to.has(target)) found.add(from);
  }
  return found;
}

function resourcesIn(scope: IConstruct): CfnResource[] {
  return scope.node.findAll().filter(CfnResource.isCfnResource);
}

/** What `addDependency` on the resource, or on a construct around it, makes it wait for. */
function declared(resource: CfnResource): IConstruct[] {
  const inherited = resource.node.scopes
    .flatMap((scope) => scope.node.dependencies)
    .flatMap((dependency) => Dependable.of(dependency).dependencyRoots)
    .flatMap(resourcesIn);
  return [...inherited, ...resource.obtainDependencies()];
}

/** The targets of the resource's Ref and Fn::GetAtt. */
function referenced(resource: CfnResource): IConstruct[] {
  const targets: IConstruct[] = [];
  const resolver = new DefaultTokenResolver(new StringConcat());
  const resolveToken = resolver.resolveToken.bind(resolver);
  resolver.resolveToken = (token, ...rest) => {
    if (Reference.isReference(token)) targets.push(token.target);
    return resolveToken(token, ...rest);
  };
  // CDK has no public way to read all of a resource's properties.
  const template = (resource as unknown as { _toCloudFormation(): object })._toCloudFormation();
  Tokenization.resolve(template, { scope: resource, resolver, preparing: true });
  return targets;
}
