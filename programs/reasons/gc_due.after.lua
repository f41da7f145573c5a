-- Particles are updated in place.
local particles = {}
for i = 1, 100000 do particles[i] = { x = i, speed = 1 } end
require("offramp").reset_stats() -- Setting up does not count.
for _ = 1, 60 do
  for i = 1, #particles do
    local particle = particles[i]
    particle.x = particle.x + particle.speed
  end
end
print(particles[1].x)
