#pragma once
#define TILE 4
