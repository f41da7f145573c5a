-- Kernel: traces rays through spheres over a chequered floor, with shadows, reflections and immutable vectors.
local Vector = {}
Vector.__index = Vector
local function vector(x, y, z) return setmetatable({x = x, y = y, z = z}, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vector.__sub(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vector.__mul(a, k) return vector(a.x * k, a.y * k, a.z * k) end
function Vector.dot(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end
function Vector.unit(a) return a * (1 / math.sqrt(a:dot(a))) end

local Sphere = {}
Sphere.__index = Sphere
function Sphere:distance(origin, direction)
  local offset = self.centre - origin
  local along = offset:dot(direction)
  local chord = self.radius * self.radius - offset:dot(offset) + along * along
  if chord >= 0 then return along - math.sqrt(chord) end
end
function Sphere:normal(point) return (point - self.centre):unit() end
function Sphere:colour() return self.paint end

local floor = {shine = 0.2, up = vector(0.0, 1.0, 0.0), dark = vector(0.1, 0.1, 0.2), pale = vector(0.9, 0.9, 0.8)}
function floor:distance(origin, direction)
  if direction.y < 0 then return -origin.y / direction.y end
end
function floor:normal() return self.up end
function floor:colour(point) return (math.floor(point.x) + math.floor(point.z)) % 2 == 0 and self.dark or self.pale end

local scene, light, sky = {floor}, vector(-0.5, 0.8, -0.4):unit(), vector(0.4, 0.6, 0.9)
for i = 1, 7 do
  local radius = 0.4 + i % 3 * 0.2
  local centre, paint = vector(1.3 * (i - 4), radius, 4.5 + i % 2 * 1.5), vector(i / 7, 1 - i / 9, 0.5)
  scene[i + 1] = setmetatable({centre = centre, radius = radius, paint = paint, shine = i / 10}, Sphere)
end

local function first_hit(origin, direction)
  local nearest, least = nil, math.huge
  for _, shape in ipairs(scene) do
    local distance = shape:distance(origin, direction)
    if distance and distance > 1e-6 and distance < least then nearest, least = shape, distance end
  end
  return nearest, least
end

local function trace(origin, direction, bounces)
  local shape, distance = first_hit(origin, direction)
  if not shape then return sky end
  local point = origin + direction * distance
  local normal = shape:normal(point)
  local brightness = first_hit(point, light) and 0.0 or math.max(0.0, normal:dot(light))
  local colour = shape:colour(point) * (0.15 + 0.85 * brightness)
  if bounces == 0 then return colour end
  local mirrored = trace(point, direction - normal * (2 * direction:dot(normal)), bounces - 1)
  return colour * (1 - shape.shine) + mirrored * shape.shine
end

local size, eye, total = 360, vector(0.013, 1.5, -1.0), vector(0.0, 0.0, 0.0)
for row = 1, size do
  for column = 1, size do
    total = total + trace(eye, vector(column / size - 0.5, 0.301 - row / size, 0.8):unit(), 4)
  end
end
print(string.format("%.1f %.1f %.1f", total.x, total.y, total.z))
