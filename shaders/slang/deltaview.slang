// The library that every shader and kernel imports.
__exported import deltaview.attributes;
__exported import deltaview.math;
__exported import deltaview.quad;
__exported import deltaview.lights;
__exported import deltaview.frame;
__exported import deltaview.streams;
__exported import deltaview.shading;
__exported import deltaview.textures;
__exported import deltaview.patterns;
__exported import deltaview.linking;
__exported import deltaview.environment;
__exported import deltaview.lighting;
__exported import deltaview.material;
