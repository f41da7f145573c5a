-- The math library: which results are integers, and the sequence that a seed gives.
print(math.floor(-0.5), math.ceil(-0.5), math.floor(2^63), math.floor("3.7"), math.floor(math.maxinteger))
print(math.abs(math.mininteger), math.abs(-0.0), math.abs("-2"))
print(math.max(1, 2.0, 2), math.min(1.0, 1), math.max(math.maxinteger, 2^63), math.min("b", "a"))
print(math.fmod(-7, 2), math.fmod(7, -2.0), math.fmod(math.mininteger, -1), math.fmod(1, math.huge))
print(math.modf(-2.5))
print(math.modf(-math.huge))
print(math.tointeger(3.0), math.tointeger(3.5), math.tointeger("8"), math.tointeger({}), math.ult(1, -1))
print(math.type(1), math.type(1.0), math.type("1"))
print(math.sqrt(16), math.log(8, 2), math.log(1000, 10), math.log(81, 3), math.exp(1), math.deg(math.pi), math.rad(90))
print(math.sin(1), math.cos(1), math.tan(1), math.asin(1), math.acos(0), math.atan(1), math.atan(1, -1))
print(math.pow(2, 10), math.cosh(1), math.sinh(1), math.tanh(1), math.log10(100), math.ldexp(3, 4), math.frexp(48))
print(1e14, 1e13, 123456789012345.6, 0.1 + 0.2, 1e-4, 1e-5, 2^63, 1e300, 5e-324, -math.huge)

print(math.randomseed(42))
print(math.random(100), math.random(100), math.random(100), math.random(), math.random(0), math.random(5, 5))
print(math.randomseed(-1, 7))
print(math.random(math.mininteger, math.maxinteger), math.random(-3, 3), math.random(1 << 40))
local first, second = math.randomseed()
local drawn = math.random(0)
math.randomseed(first, second)
print(drawn == math.random(0))

for _, call in ipairs{
  {math.random, 2, 1}, {math.random, 1, 2, 3}, {math.randomseed, 0.5}, {math.fmod, 1, 0}, {math.max}, {math.type},
  {math.floor, "x"}, {math.min, 1, {}},
} do
  print(pcall(table.unpack(call)))
end
