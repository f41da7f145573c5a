-- The debug library's view of functions, frames and variables.
local chunk = load([[
local shared, other = 1, 2
local function locals(level)
  local found = {}
  for index = 1, math.huge do
    local name, value = debug.getlocal(level, index)
    if not name or name == "(temporary)" then break end
    found[index] = name .. "=" .. (name == "(for state)" and "" or tostring(value))
  end
  print(table.concat(found, " "))
end

local function sample(a, b, ...)
  local read = function() return b end
  print(debug.setlocal(1, 2, "changed"), read(), debug.setlocal(1, -1, "extra"), ...)
  read = nil
  for index = 1, 1 do locals(2) end
  for key in pairs({ only = 1 }) do locals(2) end
  local info = debug.getinfo(1)
  print(info.name, info.namewhat, info.what, info.short_src, info.currentline, info.linedefined, info.lastlinedefined)
  print(info.nups, info.nparams, info.isvararg, info.istailcall, info.func == sample)
end
sample(1, 2, 3, 4)
print(debug.getlocal(sample, 2), debug.getlocal(sample, 3), pcall(debug.getlocal, 99, 1))
print(debug.getinfo(99), pcall(debug.getinfo, 1, "?"))

local function get() return shared end
local function sum() return other + shared end
print(debug.getupvalue(sum, 2))
print(debug.setupvalue(get, 1, 10), shared, sum(), debug.upvalueid(get, 1) == debug.upvalueid(sum, 2))
debug.upvaluejoin(sum, 1, get, 1)
print(sum(), other, pcall(debug.upvaluejoin, sum, 3, get, 1))

for _, library in ipairs({ print, pcall, dofile, coroutine.yield, table.sort }) do
  local info = debug.getinfo(library, "SLu")
  print(info.what, info.short_src, info.linedefined, info.activelines, info.nups, debug.getupvalue(library, 1))
end

local object = setmetatable({}, { __index = function() coroutine.yield() end })
function object:method() return self.missing, 1 end
local function tail() return object:method() end
function global() pcall(tail) end
local thread = coroutine.create(function(argument) global() end)
coroutine.resume(thread, "given")
print(debug.traceback(thread, "suspended"))
print(debug.getlocal(thread, 5, 1))

local function deep(n) if n == 0 then error("deep") end deep(n - 1) end
thread = coroutine.create(deep)
print(debug.traceback(thread, select(2, coroutine.resume(thread, 40))))

debug.setmetatable(1, { __index = function(number, key) return key .. number end })
print((5).times, debug.getmetatable(0.5) ~= nil, debug.setmetatable(1, nil), debug.traceback(true))
]], "=chunk")
chunk()
