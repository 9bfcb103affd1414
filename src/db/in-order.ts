export type InOrder = <Done>(step: () => Promise<Done>) => Promise<Done>;

/** Gives a function that starts each step once the steps before it have settled: at once, if there are none. */
export function inOrder(): InOrder {
  let last: Promise<void> | undefined;
  return (step) => {
    const done = last ? last.then(step) : step();
    const forget = (): void => {
      if (last === mine) last = undefined;
    };
    const mine = done.then(forget, forget);
    last = mine;
    return done;
  };
}
