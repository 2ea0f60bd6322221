// How names are shortened and searched for. These need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fitName, foldName } from "../../src/export/web/assets/names.js";
import { compilePattern } from "../../src/export/web/assets/pattern.js";

test("arguments fold, and other brackets stay", () => {
  for (const [name, folded = name] of [
    ["std::map<int, std::vector<int> >::operator[](int const&)", "std::map<..>::operator[](..)"],
    ["bool std::operator< <char>(A<char> const&)", "bool std::operator< <..>(..)"],
    ["std::operator<< <std::char_traits<char> >(int)", "std::operator<< <..>(..)"],
    ["A<int>::operator<(A<int> const&) const", "A<..>::operator<(..) const"],
    ["A<int>::operator==(A<int> const&)", "A<..>::operator==(..)"],
    ["Ptr<A<int> >::operator->() const", "Ptr<..>::operator->() const"],
    ["call<&A::operator>, int>::run", "call<..>::run"],
    ["f(int)::{lambda(A<int>)#1}::operator()(A<int>) const", "f(..)::{lambda(..)#1}::operator()(..) const"],
    ["<alloc::vec::Vec<T> as core::ops::Drop>::drop", "<alloc::vec::Vec<..> as core::ops::Drop>::drop"],
    ["core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place::<..>"],
    ["core::slice::<impl [T]>::sort"],
    ["(anonymous namespace)::run()"],
    ["net/http.(*conn).serve"],
    ["Cart.<init>"],
    ["<module> (app.py:3)"],
    ["[on file(1).txt]"],
    ["cut<short, A<int"],
  ])
    assert.equal(foldName(name), folded);
});

test("the function's own name is the last to go", () => {
  const name = "std::map<int, std::vector<int> >::try_emplace(int const&)";
  assert.deepEqual(
    [80, 40, 26, 18, 8, 2].map((columns) => fitName(name, columns)),
    [name, "std::map<..>::try_emplace(..)", "…map<..>::try_emplace(..)", "…try_emplace(..)", "…try_em…", ""],
  );
  assert.equal(fitName("<alloc::vec::Vec<T> as core::ops::Drop>::drop", 20), "…drop");
});

test("a name is found as it is shown, and expressions keep their meaning", () => {
  const index = "std::map<int, int>::operator[]";
  const names = ["cc1+0xb1f590", index, "[sleeping]", "libstdc++.so.6+0x10", "read", "a.c", "abc", "A::operator|", "B$1"];
  for (const [text, ...found] of [
    ["cc1+0xb1f590", names[0]],
    ["operator[]", index],
    ["std::map<..>::operator[]", index],
    ["…map<..>::oper…", index],
    ["[sleeping]", "[sleeping]"],
    ["[running]"],
    ["libstdc++", names[3]],
    ["operator|", "A::operator|"],
    ["B$1", "B$1"],
    ["a.c", "a.c", "abc"],
    ["^(read|abc)$", "read", "abc"],
    ["0x[0-9]+$", names[3]],
    ["READ"],
  ])
    assert.deepEqual(names.filter(compilePattern(text, names).pattern.test), found, text);
  assert.match(compilePattern("read(", names).problem, /^Invalid regex/);
});
