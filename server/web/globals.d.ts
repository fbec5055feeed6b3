// Defined by chart.js, which index.html loads as a classic script.
declare const Chart: typeof import('chart.js').Chart;

// A request: any field, at any depth, may be left out.
type Sparse<T> = T extends (infer Element)[] ? Sparse<Element>[]
  : T extends object ? {[Key in keyof T]?: Sparse<T[Key]>}
  : T;
