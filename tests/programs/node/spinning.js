// Repeats the function that its argument names.
function validate(text) { return /^(a+)+$/.test(text); }
function regexp() { return validate("a".repeat(12) + "!"); }

function leaf(n) { return (n * 31 + 7) & 0xffff; }
function middle(n) { return leaf(n) + leaf(n + 1); }
function calls() {
  let sum = 0;
  for (let n = 0; n < 1000; n++) sum = middle(sum + n);
  return sum;
}

function main(work) {
  for (let round = 0; ; round++) {
    work();
    if (round == 2000) require("fs").writeSync(1, "ready\n");
  }
}

main({regexp, calls}[process.argv[2]]);
