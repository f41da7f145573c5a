-- Loading chunks and modules.
local path = os.tmpname()
local function save(text) assert(io.open(path, "wb")):write(text):close() end
local function show(...)
  local values = table.pack(...)
  for index = 1, values.n do
    local text = tostring(values[index])
    local first, last = text:find(path, 1, true)
    while first do
      text = text:sub(1, first - 1) .. "FILE" .. text:sub(last + 1)
      first, last = text:find(path, 1, true)
    end
    values[index] = text
  end
  print(table.concat(values, "\t"))
end

show(load("return x, ...", "=name", "t", { x = 1 })(2))
show(pcall(load("return x", "=name", "t", nil)))
show(load("return +"))
show(load("return 1", "=name", "b"))
show(load(string.dump(show), "=name", "t"))
show(load(("return 4 + 2"):gmatch("."))())
show(load(function() error("no more", 0) end) == nil, load(function() return {} end) == nil)

save("\u{feff}#!/usr/bin/env lua\r\nreturn debug.getinfo(1).currentline,\r'\xe9' == '\\xe9', ...")
show(loadfile(path)("argument"))
save("# comment\n" .. string.dump(function() return "binary" end))
show(dofile(path))
save("return coroutine.yield('inside'), 2")
local run = coroutine.wrap(dofile)
show(run(path))
show(run(1))
save("return return")
show(pcall(dofile, path))

package.path, package.cpath = path .. ";/nonexistent/?.lua", "/nonexistent/?.so"
show(pcall(require, "broken"))
save("loads = (loads or 0) + 1 return table.concat({...}, ' ')")
show(require("a.b"))
show(require("a.b"), loads)
save("")
show(require("silent"))
save("package.loaded[...] = 'stored'")
show(require("storing"))
save("coroutine.yield()")
show(coroutine.resume(coroutine.create(require), "yielding"))
save("require(...)")
show(select(2, pcall(require, "itself")):find("overflow") ~= nil)
show(package.searchpath("x", package.path))

os.remove(path)
show(loadfile(path))
show(pcall(require, "a.c"))
show(package.searchpath("a-b", "/nonexistent/?.?", "-", "+"))
package.preload.early = function(...) return table.concat({ ... }, " ") end
show(require("early"))
table.insert(package.searchers, function(name) return string.upper, name .. " data" end)
show(require("custom"))
package.path = nil
show(pcall(require, "other"))
show(pcall(require))

-- Copies of a chunk share its code at most: each has its own environment, variables and caches.
local original = load("local n = 0 return function() n = n + step return n end", "=original", "t", { step = 1 })
local counters = { original() }
for step = 2, 4 do counters[step] = load(string.dump(original), "", "b", { pad = step, step = step })() end
for _, counter in ipairs(counters) do
  for _ = 1, 300 do counter() end
  show(counter())
end
show(debug.getinfo(load(string.dump(original, true))).source, debug.getinfo(load(string.dump(original))).source)
