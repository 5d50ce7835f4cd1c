import { useLayoutEffect, useRef } from "react";

/** Holds the value of the latest render, for code that goes on after an `await`. */
export function useLatest<Value>(value: Value) {
  const latest = useRef(value);
  useLayoutEffect(() => {
    latest.current = value;
  });
  return latest;
}
