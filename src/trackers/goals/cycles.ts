/** For each id that is on a cycle, the next id on it. Kosaraju's two passes, with no recursion. */
export function findCycles(edges: Map<string, string[]>): Map<string, string> {
  const reversed = new Map([...edges.keys()].map((id): [string, string[]] => [id, []]));
  for (const [id, targets] of edges) for (const target of targets) reversed.get(target)?.push(id);

  const seen = new Set<string>();
  const order = [...edges.keys()].flatMap((id) => finishOrder(id, reversed, seen));
  const next = new Map<string, string>();
  seen.clear();
  for (const root of order.reverse()) {
    const component = new Set(finishOrder(root, edges, seen));
    for (const id of component) {
      const target = edges.get(id)?.find((other) => component.has(other));
      if (target !== undefined) next.set(id, target);
    }
  }
  return next;
}

function finishOrder(root: string, edges: Map<string, string[]>, seen: Set<string>): string[] {
  const order: string[] = [];
  const stack = [{ id: root, finished: false }];
  for (let top = stack.pop(); top; top = stack.pop()) {
    if (top.finished) order.push(top.id);
    if (seen.has(top.id) || !edges.has(top.id)) continue;
    seen.add(top.id);
    stack.push({ id: top.id, finished: true });
    for (const id of edges.get(top.id) ?? []) stack.push({ id, finished: false });
  }
  return order;
}
