// Places a plan's steps in layers, so that every edge points the same way and few cross.
// "Across" runs within a layer. An edge that skips a layer has a narrow slot of its own there.

const SWEEPS = 8;

// Each step comes after its inputs. Gives layers of {step, across} slots, and each edge as the slots that it passes.
export function layOut(steps, breadth, gap) {
  const depths = depthsOf(steps);
  const layers = Array.from({ length: Math.max(...depths) + 1 }, () => []);
  const add = (step, depth) => {
    const slot = { step, depth, breadth: step === null ? 0 : breadth, across: 0, before: [], after: [] };
    layers[depth].push(slot);
    return slot;
  };
  const slots = steps.map((_, step) => add(step, depths[step]));
  const lanes = new Map(); // The edges from one step share their slots.
  const edges = steps.flatMap(({ inputs }, step) =>
    [...new Set(inputs)].map((input) => {
      const path = [slots[input]];
      for (let depth = depths[input] + 1; depth < depths[step]; depth++) {
        const key = `${input} ${depth}`;
        if (!lanes.has(key)) lanes.set(key, add(null, depth));
        path.push(lanes.get(key));
      }
      path.push(slots[step]);
      path.slice(1).forEach((slot, index) => {
        slot.before.push(path[index]);
        path[index].after.push(slot);
      });
      return path;
    }),
  );

  const extent = Math.max(...layers.map((layer) => layer.reduce((sum, slot) => sum + slot.breadth + gap, -gap)));
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const isDown = sweep % 2 === 0;
    for (const layer of isDown ? layers : layers.toReversed()) settle(layer, isDown ? "before" : "after", gap, extent);
  }
  return { slots, edges, extent, depthCount: layers.length };
}

// A step is as early as it can be, except that one with more readers than inputs sits just before the first of them.
function depthsOf(steps) {
  const depths = [];
  const readers = steps.map(() => []);
  steps.forEach(({ inputs }, step) => {
    depths[step] = Math.max(-1, ...inputs.map((input) => depths[input])) + 1;
    inputs.forEach((input) => readers[input].push(step));
  });
  for (let step = steps.length - 1; step >= 0; step--) {
    if (readers[step].length >= Math.max(steps[step].inputs.length, 1)) {
      depths[step] = Math.min(...readers[step].map((reader) => depths[reader])) - 1;
    }
  }
  return depths;
}

// Puts each slot near its neighbours on one side. Slots that would overlap move as a block, about their mean.
function settle(layer, side, gap, extent) {
  for (const slot of layer) {
    const near = slot[side];
    slot.wish = near.length ? near.reduce((sum, other) => sum + other.across, 0) / near.length : slot.across || extent / 2;
  }
  layer.sort((one, other) => one.wish - other.wish);
  let packed = 0;
  const blocks = [];
  for (const slot of layer) {
    slot.across = packed + slot.breadth / 2;
    packed += slot.breadth + gap;
    const block = { slots: [slot], shift: slot.wish - slot.across };
    while (blocks.length && blocks.at(-1).shift > block.shift) {
      const { slots, shift } = blocks.pop();
      block.shift = (shift * slots.length + block.shift * block.slots.length) / (slots.length + block.slots.length);
      block.slots = [...slots, ...block.slots];
    }
    blocks.push(block);
  }
  for (const { slots, shift } of blocks) {
    for (const slot of slots) slot.across += Math.min(Math.max(shift, 0), extent - packed + gap);
  }
}
