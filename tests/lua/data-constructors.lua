-- A long constructor of constants is built by one instruction. It must behave as the same one does as code.

local function text_of(value)
  if type(value) ~= "table" then return ("%q"):format(value) end
  local fields = {}
  for key, item in pairs(value) do fields[#fields + 1] = text_of(key) .. "=" .. text_of(item) end
  table.sort(fields)
  return "{" .. #value .. ":" .. table.concat(fields, ",") .. "}"
end

local padding = "--" .. ("x"):rep(5000) .. "\n"
local records = {
  "{}", "{1, -2, 3.5, -0.0, 1e308, 0x7fffffffffffffff, -2147483649, true, false, 's', [[long]];}",
  "{x = 1, ['y'] = {z = {}}, x = 2, 'item', __index = false}", "{[1] = 'a', [2.0] = 'b', [-1] = 'c', [0.5] = {1}}",
  "{['" .. ("k"):rep(50) .. "'] = '" .. ("v"):rep(50) .. "'}", "{" .. ("7,"):rep(40) .. "}",
  -- These are not data.
  "{'a', [1] = 'b'}", "{1, nil, 3}", "{-2 ^ 2, - -1, 1 == 1, 'a' .. 'b'}", "{[true] = 1, math.huge, x == nil}",
}
for _, record in ipairs(records) do
  local expected = text_of(load("return " .. record)())
  print(expected)
  assert(text_of(load("return {" .. padding .. record:sub(2))()) == expected)
  local list = load("return {math.pi, " .. (record .. ","):rep(300) .. "}")()
  assert(#list == 301 and text_of(list[301]) == expected and list[300] ~= list[301])
  local last
  load("local keep = ... " .. ("keep" .. record):rep(300))(function(value) last = value end)
  assert(text_of(last) == expected)
end

-- Each run makes new tables, and so does a dump.
local make = load("return function() return {" .. padding .. "{1}, name = {2}} end")()
for _ = 1, 200 do
  local made = make()
  assert(made[1][1] == 1 and made.name[1] == 2)
  made[1][1], made.name = 0, nil
end
print(text_of(load(string.dump(make, true))()))

-- Hooks see the lines that the reference has code on.
local spread = load("local t =\n{" .. padding .. "1,\n\n{\nx =\n2\n},\nname = {\n3\n}\n,\n4\n}\nreturn t", "=spread")
local lines = {}
debug.sethook(function(_, line)
  if debug.getinfo(2, "S").source == "=spread" then lines[#lines + 1] = line end
end, "l")
spread()
debug.sethook()
print(table.concat(lines, " "))

for _, ending in ipairs {"1 2}", "1,,}", "x = }", "['a' = 1}", "'open}", "1e}", "{1}", "1} 'a"} do
  print(load("return {" .. padding .. ending, "=data"))
end
print(load("return " .. ("{"):rep(300) .. padding .. ("}"):rep(300)) == nil)
