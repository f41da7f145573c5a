-- The string library at its edges. Messages are shown without their positions.
local function show(...)
  local results = table.pack(pcall(...))
  if not results[1] then results[2] = results[2]:gsub("^.-:%d+: ", "") end
  print(table.unpack(results, 1, results.n))
end
local least, most = math.mininteger, math.maxinteger

print(("hello"):sub(least, most), ("hello"):sub(-3, -2), ("hello"):sub(most), ("hello"):sub(2, least))
print(("abc"):byte(-10, 10))
print(select("#", ("abc"):byte(0)), select("#", ("x"):rep(5000):byte(1, -1)))
print(("ab"):rep(3, ", "), ("ab"):rep(1, ","), ("ab"):rep(-1, ","), (""):rep(3, "-"), ("xyz"):rep(33, "1"))
print(("Mixed 1 é"):upper(), ("Mixed 1 É"):lower(), ("drawer"):reverse(), string.len(12.5))
show(string.rep, "ab", 1 << 40)
show(string.char, 65, 256)
show(string.sub, "a", 1.5)
show(string.dump, print)
print(load(string.dump(function(a) return a * 2 end), "copy", "b")(21))

print("10" + 5, "0x10" * "2", -"1.5", "7" // 2, "7" % -2, "2" ^ 2, " 9 " / 3)
print("x" + setmetatable({}, {__add = function(left) return left .. " went to the table" end}))
show(function() return "x" + 1 end)
show(function() return {} - "1" end)
show(function() return "1" // "0" end)

print(("[%5d] [%-5d] [%05d] [%+.3d] [%#x] [%#o] [%c]"):format(42, 42, -42, 7, 255, 8, 65))
print(("%.2f %.0f %.0f %10.3e %g %g %g %a"):format(1.005, 0.5, 1.5, 12345.678, 1e5, 1e-5, 123456789, 1))
print(("%q %q %q %q"):format("a\0001\n\r", least, 0 / 0, 0.1))
print(("%s|%.2s|%4s|%p"):format(setmetatable({}, {__tostring = function() return ("%d"):format(1) end}), "abc", nil, 1))
show(string.format, "%d", 1.5)
show(string.format, "%q", {})
show(string.format, "%100d", 1)
show(string.format, "%s %s", 1)

print(string.pack(">i3 <I2 z s1", -2, 258, "a", "bc"):byte(1, -1))
print(string.unpack("!4 b i4 d c2", string.pack("!4 b i4 d c2", 1, 2, 0.25, "ok")))
show(string.pack, "b", 128)
show(string.unpack, "s1", "\5abc")
show(string.unpack, "<i9", ("\1"):rep(9))

-- A pattern's fault shows only when matching gets that far.
print(("abc"):match("x["), ("abc"):match("x%"), ("abc"):find("c)"))
show(string.match, "abc", "b[")
show(string.match, "abc", "(b")
show(string.match, "abc", ("(a?)"):rep(33))
print(#("a"):rep(300):match(("a?"):rep(199)), ("b"):match(("a?"):rep(5000)))
show(string.match, ("a"):rep(300), ("a?"):rep(200))
show(string.match, ("ab"):rep(300), ("a+b"):rep(200))
print((("ab"):rep(5000) .. "c"):find("abc", 1, true))
print(("  padded text  "):match("^%s*(.-)%s*$"), ("k = v"):match("()(%w+)%s*=%s*(%w+)()"))
for word in ("^a ^b"):gmatch("^%a") do print(word) end

-- Patterns come and go, so their addresses are used again.
local found = 0
for i = 1, 5000 do
  found = found + #("<" .. i .. ">"):match("<(" .. i .. ")>")
  if i % 500 == 0 then collectgarbage() end
end
print(found)

print(("abc"):gsub("", "-"))
print(("abc"):gsub("%w*", "<%0>"))
print(string.gsub(1234, "()[23]", "%1%%"))
print(("a=1 b=2"):gsub("(%a)=(%d)", function(key, value) return (value .. key):gsub("(%a)=?(%d?)", "%1%1") end))
print(("$a $b"):gsub("%$(%a)", setmetatable({a = 1}, {__index = function(_, key) return key:upper() end})))
print(string.gsub(1234, "%d", function(digit) collectgarbage() return digit + 1 end, 3))
show(string.gsub, "a", "a")
show(function() return ("a"):gsub("a", "b", "c") end)
show(string.gsub, "a", "a", function() return {} end)

-- A callback's caller is one C function, which no yield may cross while it runs.
string.gsub("a", "a", function() print(debug.getinfo(2, "S").what, debug.getinfo(3, "S").what) end)
print(coroutine.wrap(function()
  show(string.gsub, "a", "a", coroutine.yield)
  string.gsub("a", "a", function()
    pcall(error)
    string.gsub("b", "b", string.upper)
    print(coroutine.isyieldable())
  end)
  coroutine.yield("free again")
end)())
print(debug.getupvalue(string.gsub, 1))

-- Runs of one integer option, which end at another size, at alignment, or with the data.
local bytes = ("\1\2\255\254\128\0\127"):rep(9)
for _, format in ipairs { ">I2I2I2I2", "<i3i3i3>i3i3", "iii2", "i1i1i10", "!4 b i2i2 b i2i2", "BBBbbb", ("j"):rep(8) } do
  show(string.unpack, format, bytes, 2)
end
print(select("#", string.unpack(("I2"):rep(3000), ("ab"):rep(3000))))
