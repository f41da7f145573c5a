-- Every format of `read` and `lines`, at the ends of files and across the ends of buffers.
local function holding(text)
  local file = io.tmpfile()
  file:write(text):seek("set")
  return file
end

local function show(...)
  local parts = table.pack(...)
  for i = 1, parts.n do parts[i] = ("%q"):format(parts[i]):gsub("\\\n", "\\n") end
  print(table.concat(parts, " "))
end

show(holding("one\r\ntwo\n\nlast"):read("l", "L", "*l", "L", "l", "a"))
show(holding("abc\0def"):read(0, 2, 3, 100, "a", 0, "a"))
show(holding(""):read("a", "a", 1))
show(holding(""):read())

for _, text in ipairs({
  "12 ", " \n\t-7x", "+0x1F.", "0x.8p1;", "1e3e", "1e+", ".5.5", "5.", ".", "-", "0x", "0xg", "0e1", "00x1", "e1", "1e",
  "--1", "0x1p-2z", ".e1", "9223372036854775808", "0xffffffffffffffffff", "nan", "1\0002",
}) do
  local file = holding(text)
  show(text, file:read("n"), file:read("a"))
end
for _, length in ipairs({200, 201, 205}) do
  local file = holding(("1"):rep(length))
  print(length, math.type(file:read("n") or 0), #file:read("a"))
end

do
  local lines = {}
  for i = 1, 700 do lines[i] = string.char(65 + i % 26):rep(i * i % 5003) end
  local text = table.concat(lines, "\n")
  local file, count, blocks = holding(text), 0, {}
  for line in file:lines() do
    count = count + 1
    assert(line == lines[count])
  end
  file:seek("set")
  for block in file:lines(4099) do blocks[#blocks + 1] = block end
  file:seek("set", 1)
  print(count, table.concat(blocks) == text, file:read("a") == text:sub(2))
end

do
  local file, sum = io.tmpfile(), 0
  for i = 1, 20000 do file:write(i, " ", i / 4, "\n") end
  file:seek("set")
  for whole, quarter in file:lines("n", "n") do sum = sum + whole + quarter end
  print(sum, io.type(file))
end

local name = os.tmpname()
io.open(name, "w"):write("a\nb\n"):close()
do
  local step, _, _, file = io.lines(name, 1, "L")
  show(step())
  show(step())
  print(select("#", step()), io.type(file), pcall(step))
  step, _, _, file = io.lines(name)
  for _ in step, nil, nil, file do break end
  print(io.type(file))
end

io.input(name)
for line in io.lines() do print(line, io.read("L") == "b\n") end
io.input():close()
print(pcall(io.read))
print(pcall(io.lines))
print(pcall(io.open(name, "a"):lines()))
print(io.open(name, "a"):read(1))
os.remove(name)

print(pcall(function() holding("x"):read("z") end))
print(pcall(function() holding("x"):read({}) end))
print(pcall(function() holding("x"):read(1.5) end))
print(pcall(io.lines, "absent.txt"))
print(io.open("."):read("a"))
local formats = {}
for i = 1, 251 do formats[i] = 1 end
print(select("#", holding(("x"):rep(300)):lines(table.unpack(formats, 2))()))
print(pcall(function() holding(""):lines(table.unpack(formats)) end))
