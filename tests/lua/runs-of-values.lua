-- Arguments, results and `...` whose number keeps changing, or is large.
local items = {}
for i = 1, 120 do items[i] = i % 7 == 0 and "s" .. i or i end
local function some(count) return table.unpack(items, 1, count) end

local function digest(...)
  local sum = select("#", ...)
  for i, value in ipairs({...}) do sum = sum * 3 % 1000003 + i * (math.type(value) and value or #tostring(value)) end
  return sum
end

local function check(name, job)
  local sum = 0
  for i = 1, 1500 do sum = (sum * 31 + digest(job(i % 50 == 0 and 110 or i * 7 % 19))) % 1000003 end
  print(name, sum)
end

local function pass(...) return ... end
local function first(a, b) return b, a end
local function rest(a, b, ...) return select("#", ...), a or 0, b or 0, ... end
local function forward(...) return rest(...) end
local function sum(a, ...) if a then return (math.type(a) and a or 1) + sum(...) end return 0 end
local function map(f, a, ...) if a then return f(a), map(f, ...) end end
local callable = setmetatable({}, {__call = function(_, ...) return ... end})
local proxy = setmetatable({}, {__index = function(_, count) return some(count) end})

check("pass", function(n) return pass(some(n)) end)
check("prefix", function(n) return 1, pass(2, pass(3, some(n))) end)
check("truncate", function(n) local a, b, c = pass(some(n)) return a, b, c end)
check("discard", function(n) pass(some(n)) return (pass(some(n))) end)
check("fixed", function(n) return first(some(n)) end)
check("rest", function(n) return forward(some(n)) end)
check("locals", function(n) return (function(...) local a, b = ... return b, a, (...) end)(some(n)) end)
check("tail to fixed", function(n) return (function(...) return first(n, 2) end)(some(n)) end)
check("tail to native", function(n) return (function(...) return select("#", ...) end)(some(n)) end)
check("nothing", function(n) return (function(...) end)(some(n)) end)
check("table", function(n) local t = {0, some(n)} return #t, t[#t] end)
check("recursion", function(n) return sum(map(pass, some(n))) end)
check("pcall", function(n) return pcall(pass, some(n)) end)
check("pcall, fixed", function(n) local ok, a = pcall(pass, some(n)) pcall(pass, some(n)) return ok, a end)
check("xpcall", function(n) return xpcall(rest, print, some(n)) end)
check("error", function(n) return pcall(function(...) error(select("#", ...)) end, some(n)) end)
check("callable", function(n) return callable(some(n)) end)
check("metamethod", function(n) return proxy[n] end)
check("coroutine", function(n) return coroutine.wrap(pass)(some(n)) end)
check("bytes", function(n) return ("abcdefghijklmnop"):byte(n % 5, n) end)
check("four bytes", function(n) return ("abcdefghijklmnop"):byte(n - 1, n + 2) end)
check("deep", function(n) local function down(depth, ...) if depth == 0 then return ... end return pass(down(depth - 1, ...)) end return down(n, some(n)) end)

-- `select(i, ...)` picks one value, whether or not the function is inlined and whatever is called `select`.
do
  local select = select
  local function pick(index, ...) return (select(index, ...)) end
  local function all(...)
    local text = ""
    for i = -1, select("#", ...) + 1 do text = text .. tostring(i ~= 0 and select(i, ...)) .. " " end
    return text
  end
  local seen, kinds = {}, {}
  for i = 1, 600 do
    if i == 500 then select = function(_, first) return type(first) == "number" and 1 or 0 end end
    local text = all(table.unpack({ 1, "b", { i }, nil, 5.5 }, 1, i % 2 + 1)) .. tostring(pick(i % 5 + 1, "a", 2, nil, 4.5))
      .. type(pick(i % 2 + 1, { i }, i)) .. tostring(pick(2, 0, "two")) .. tostring(pick(i // 200 + 1.0, 1, 2))
    if not seen[text] then seen[text], kinds[#kinds + 1] = true, text end
  end
  print(table.concat(kinds, "\n"))
  select = _G.select
  for i = 299, 0, -1 do seen = { pcall(pick, i, "a") } end
  print(seen[1], seen[2]:match("bad argument.*"))
end

-- A library function that has pushed results before it needs a frame is called again with its own arguments.
do
  local lazy, long = setmetatable({ 10, 20, nil, 40 }, { __index = function() return 0 end }), { { 1, 2, 3 }, 1, 3 }
  for i = 4, 40 do long[i] = 0 end
  local a, b, c, d
  for i = 1, 300 do a, b, c, d = table.unpack(table.unpack(i < 300 and long or { lazy })) end
  print(a, b, c, d)
end
