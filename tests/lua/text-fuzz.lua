-- Random patterns, formats and numerals, most of them malformed. Every result and message goes into a digest.
-- Given a number of rounds and a seed, it prints each result instead, for comparing with another implementation.
local verbose = arg and tonumber(arg[1])
local rounds, random = verbose or 4000, math.random
math.randomseed(verbose and tonumber(arg[2]) or 1)

local digest, successes = 0, 0

local function try(operation, ...)
  local results = table.pack(pcall(operation, ...))
  if results[1] then successes = successes + 1 else results[2] = results[2]:gsub("^.-%.lua:%d+: ", "") end
  for i = 1, results.n do results[i] = results[i] ~= results[i] and "nan" or ("%q"):format(results[i]) end
  local line = table.concat(results, " ")
  for i = 1, #line do digest = digest * 31 + line:byte(i) end
  if verbose then
    local inputs = table.pack(...)
    for i = 1, inputs.n do inputs[i] = select(2, pcall(string.format, "%q", inputs[i])) end
    print(table.concat(inputs, " "), line)
  end
end

local function report(name)
  print(name, successes, digest)
  digest, successes = 0, 0
end

local function pick(list) return list[random(#list)] end

-- A function that joins up to `most` of the words, in which `_` stands for a space.
local function mixer(most, words)
  local list = {}
  for word in words:gmatch("%S+") do list[#list + 1] = word:gsub("_", " ") end
  return function()
    local text = ""
    for _ = 1, random(0, most) do text = text .. pick(list) end
    return text
  end
end

local subject = mixer(12, "a a a b b ab 1 23 _ ( ) ] - ^ % \0 \200 A aaaaaaaaaaaa")
local wild = mixer(7, "a b . % %a %D %s %w [ [^ ] ] - - ^ $ * + ? ( ) () %1 %2 %0 %b %f %% \0 1 %z")
local tame = mixer(5, [[a b ab a* a+ a- a? .* .- . %a+ %d* %s* %w- [ab]+ [^a]* [^b]- [^ab(]+ (a*) (.-) (%a+) (.) () %1
  %b() %baa %f[%a] %f[^a] b? $ ((a)b?) [%]-] [a-%%] ]])
local template = mixer(3, "x %0 %1 %1 %2 %% % yz")
local words = {a = "A", b = false, ab = 1.5, [2] = "two", ["1"] = {}}

local function joined(...) return select("#", ...) < 3 and (...) ~= "b" and table.concat({...}, "|") end

local function all_matches(...)
  local found = {}
  for first, second in string.gmatch(...) do found[#found + 1] = first .. "," .. tostring(second) end
  return table.concat(found, ";")
end

for _ = 1, rounds do
  local text, pattern = subject(), pick{"", "", "", "^"} .. pick{wild, tame, tame}()
  try(string.find, text, pattern, random(-4, 6), random(8) == 1)
  try(string.match, text, pattern)
  try(all_matches, text, pattern, random(-1, 3))
  try(string.gsub, text, pattern, pick{template(), words, joined, setmetatable({}, {__index = words})}, random(-1, 9))
end
report("patterns")

local values = {0, 1, -1, 7, 255, 256, -129, 65536, math.maxinteger, math.mininteger, 0.5, -0.0, 2.5, 1e15, 1e-5, 1 / 3,
  999999.5, 1e300, 5e-324, 1 / 0, -1 / 0, "", "10", "text", "a\0b", "\r1\n\"\\\127", true}
local flags, size, letter = mixer(2, "- + _ # 0"), mixer(2, "1 2 0 7"), "cdiuoxXaAeEfgGsqsdF%"

for _ = 1, 3 * rounds do
  local at = random(#letter + 1)
  local spec = "<%" .. flags() .. size() .. pick{"", "", "." .. size()} .. letter:sub(at, at) .. pick{"", ">"}
  try(string.format, spec, pick{pick(values), pick(values), (random() - 0.5) * 10.0 ^ random(-20, 20)})
end
report("format")

local layout = mixer(4, "b B h H i I i3 I7 i9 I16 i17 l j J T f d n s s1 z x X Xi4 c c0 c3 < > = ! !2 !3 _ y")

for _ = 1, rounds do
  local format, data = layout(), ""
  for _ = 1, random(0, 24) do data = data .. string.char(pick{0, 0, 0, 1, 255, 255, random(0, 255)}) end
  try(string.pack, format, pick(values), random(-200, 300), pick(values))
  try(string.unpack, format, data, random(-2, 4))
  try(string.packsize, format)
end
report("pack")

local numeral = mixer(6, "0 1 9 0x . e E p - + f _ 9223372036854775807 00000000000000000000 n inf \0")

for _ = 1, rounds do
  try(tonumber, numeral())
  try(math.tointeger, numeral())
  try(tostring, (random() - 0.5) * 10.0 ^ random(-25, 25))
end
report("numerals")

local encoded = mixer(5, "a abcdefghi é 語 \u{10FFFF} \u{D800} \u{7FFFFFFF} \u{200000} \x80 \xC0\x80 \xE0 \xFE")

local function all_codes(...)
  local sum = 0
  for at, code in utf8.codes(...) do sum = sum * 3 + at + code end
  return sum
end

for _ = 1, rounds do
  local text, lax = encoded(), random(2) == 1
  try(utf8.len, text, random(-2, 3), random(-3, 4), lax)
  try(utf8.codepoint, text, random(-2, 3), random(-3, 4), lax)
  try(utf8.offset, text, random(-3, 3), pick{random(-5, 5), 1, #text + 1})
  try(all_codes, text, lax)
  try(utf8.char, random(0) >> random(32, 63))
end
report("utf8")

-- Items with the same tens are ties, so where they land shows which comparisons were made.
local function sorted(order, ...)
  local list = {...}
  table.sort(list, order)
  return table.concat(list, " ")
end

local function moved(first, last, to)
  local list = table.move({1, 2, 3, 4, 5, 6}, first, last, to)
  return table.unpack(list, -3, 16)
end

for _ = 1, rounds // 4 do
  local list = {}
  for i = 1, random(0, 30) do list[i] = random(50) + pick{0, 0, 0.0} end
  try(sorted, function(a, b) return a // 10 < b // 10 end, table.unpack(list))
  try(sorted, function(a, b) return a // 10 <= b // 10 end, table.unpack(list))
  try(sorted, nil, table.unpack(list))
  try(moved, random(-1, 7), random(-1, 8), random(-2, 9))
end
report("tables")
