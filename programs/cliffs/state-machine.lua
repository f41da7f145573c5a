-- Cliff: a tokenizer whose states are functions that tail-call one another, so the program has no hot loop.
local seed, pieces, parts = 2, {"name", "x1", "42", "3.14", " ", "  ", '"text"', '"a\\"b"', "+", "(", "#note\n"}, {}
for i = 1, 20000 do seed = seed * 16807 % 2147483647; parts[i] = pieces[seed % #pieces + 1] end
local text, byte = table.concat(parts), string.byte
local start, word, number, quoted, comment
function start(at, score)
  local c = byte(text, at)
  if not c then return score
  elseif c >= 97 then return word(at + 1, score + 1)
  elseif c >= 48 then return number(at + 1, score + 2)
  elseif c == 34 then return quoted(at + 1, score + 3)
  elseif c == 35 then return comment(at + 1, score)
  elseif c == 32 then return start(at + 1, score) end
  return start(at + 1, score + 5)
end
function word(at, score)
  if (byte(text, at) or 0) >= 48 then return word(at + 1, score) end
  return start(at, score)
end
function number(at, score)
  local c = byte(text, at) or 0
  if c >= 46 and c <= 57 then return number(at + 1, score) end
  return start(at, score)
end
function quoted(at, score)
  local c = byte(text, at)
  if c == 34 then return start(at + 1, score) end
  return quoted(c == 92 and at + 2 or at + 1, score)
end
function comment(at, score)
  if byte(text, at) == 10 then return start(at + 1, score) end
  return comment(at + 1, score)
end
local total = 0
for _ = 1, 100 do total = start(1, total) end
print(string.format("%d", total))
