-- The table library, on plain tables and through metamethods.
local function line(list) print(table.concat(list, " ")) end
local function fails(...) print((select(2, pcall(...)):gsub("^.-:%d+: ", ""))) end

local list = {"b", "d"}
table.insert(list, "e")
table.insert(list, 1, "a")
table.insert(list, 3, "c")
table.insert(list, 6, "f")
line(list)
print(table.remove(list), table.remove(list, 1), table.remove(list, #list + 1), table.remove({}), #list)
print(table.remove({[0] = "zero"}))
fails(table.insert, list, 9, "x")
fails(table.insert, list, 1, 2, 3)
fails(table.remove, list, -1)
line(table.move({1, 2, 3}, 1, 3, 3))
line(table.move({1, 2, 3}, 2, 3, 1))
line(table.move({1, 2, 3}, 1, 3, 2, {0}))
fails(table.move, {}, 0, math.maxinteger, 1)
fails(table.move, {}, 1, 2, math.maxinteger)
print(table.concat({1, 2.5, "x"}, ", ", 2), table.concat({[math.maxinteger] = "z"}, "", math.maxinteger, math.maxinteger))
fails(table.concat, {1, true})
print(table.pack().n, table.pack(nil, nil).n, table.unpack({1, nil, 3}, 0, 4))
fails(table.unpack, {}, 1, 1e7)
fails(table.unpack, {}, math.mininteger, math.maxinteger)

local store, log = {30, 10, 20}, {}
local proxy = setmetatable({}, {
  __len = function() return #store end,
  __index = function(_, key) log[#log + 1] = "r" .. key return store[key] end,
  __newindex = function(_, key, value) log[#log + 1] = "w" .. key store[key] = value end,
})
table.insert(proxy, 2, 40)
print(table.remove(proxy, 1), table.concat(proxy, "+"), table.unpack(proxy))
line(log)
table.sort(proxy)
line(store)
fails(table.insert, setmetatable({}, {__len = function() return "many" end}), 1)

local function sorted(items, order)
  table.sort(items, order)
  return items
end
line(sorted{3, -1, math.mininteger, 2})
line(sorted{0.5, -1 / 0, 2.25, -0.0, 0.0})
line(sorted{2, 1.0, 1, 1.5, 2.0})
line(sorted{"prefix-long-b", "", "prefix-long-a", "é", "Z", "prefix"})
line(sorted({"pear", "fig", "plum", "kiwi", "yam", "lime"}, function(a, b) return #a < #b end))
local ordered = {__lt = function(a, b) return a[1] < b[1] end}
print(sorted{setmetatable({2}, ordered), setmetatable({1}, ordered)}[1][1])
fails(sorted, {1, "a"})
fails(sorted, {1, 2}, 3)
fails(sorted, {1, 2, 3, 4, 5}, function() return true end)
print(coroutine.wrap(function()
  fails(sorted, {1, 2}, coroutine.yield)
  sorted({2, 1}, math.ult)
  coroutine.yield("free again")
end)())

-- Splits at the middle are lopsided on a list that rises and then falls, so the pivot has to move.
local pipe, comparisons = {}, 0
for i = 1, 20000 do pipe[i] = math.min(i, 20001 - i) end
table.sort(pipe, function(a, b) comparisons = comparisons + 1 return a < b end)
for i = 1, #pipe do assert(pipe[i] == (i + 1) // 2) end
print(comparisons < 50 * #pipe)

-- A hole in an object's items is filled from its class.
local object = setmetatable({3, 1, 2, 5}, {__index = {[2] = 9}})
table.sort(object)
table.insert(object, 1, table.remove(object, 3))
line(object)
object[2] = nil
line(table.move(object, 1, 4, 1, {}))
